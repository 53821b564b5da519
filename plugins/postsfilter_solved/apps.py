from django.apps import AppConfig


class SolvedConfig(AppConfig):
    name = "postsfilter_solved"
    verbose_name = "PostsFilter: solved"
    default_auto_field = "django.db.models.BigAutoField"
