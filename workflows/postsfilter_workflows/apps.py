from typing import Any

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured
from django.dispatch import receiver

from postsfilter import signals
from postsfilter.extras import has_extra


class WorkflowsConfig(AppConfig):
    name = "postsfilter_workflows"
    verbose_name = "PostsFilter: workflows"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter_workflows import checks  # noqa: F401
        from postsfilter_workflows.services import automated_posts, stored_queries

        signals.post_created.connect(automated_posts.on_post_created)
        signals.marked_posts_imported.connect(automated_posts.on_marked_posts_imported)
        signals.collect_stored_queries.connect(stored_queries.on_collect_stored_queries)


# The registry sends this before our `ready()` runs, so it is connected on import, and the extra is checked here.
@receiver(signals.register_built_ins)
def _register_built_ins(registry: Any, **_: Any) -> None:
    if not has_extra("workflows"):
        raise ImproperlyConfigured("Workflows need an extra: pip install 'django-postsfilter[automation]'")
    from postsfilter_workflows.gallery import reactive, weekly
    from postsfilter_workflows.nodes import triggers

    for module in (triggers, weekly, reactive):
        module.register(registry)
