from django.apps import AppConfig


class AssignConfig(AppConfig):
    name = "postsfilter_assign"
    verbose_name = "PostsFilter: assign"
    default_auto_field = "django.db.models.BigAutoField"
