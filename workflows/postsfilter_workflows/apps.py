from django.apps import AppConfig
from django.core import checks


class WorkflowsConfig(AppConfig):
    name = "postsfilter_workflows"
    verbose_name = "PostsFilter: workflows"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter import signals
        from postsfilter_workflows import catalogue, post_events

        signals.post_created.connect(post_events.on_post_created)
        signals.posts_imported.connect(post_events.on_posts_imported)
        checks.register(catalogue.check_node_types)
