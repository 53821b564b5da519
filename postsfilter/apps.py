from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class PostsFilterConfig(AppConfig):
    name = "postsfilter"
    verbose_name = "PostsFilter"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter import checks, database  # noqa: F401
        from postsfilter.registry import registry

        registry.load()
        connection_created.connect(database.turn_off_jit)
        post_migrate.connect(_prepare_database, sender=self)


def _prepare_database(using: str, **_: Any) -> None:
    """Not a migration, because flushing a database undoes it."""
    from django.db import connections

    from postsfilter import database
    from postsfilter.models import Forum

    if Forum._meta.db_table in connections[using].introspection.table_names():
        Forum.objects.using(using).get_or_create(pk=Forum.ID)
        database.reserve_local_ids(connections[using])
