from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import class_prepared, post_migrate, pre_migrate

from postsfilter.booleans import write_columns_bare

# Before any model is loaded.
class_prepared.connect(write_columns_bare)


class PostsFilterConfig(AppConfig):
    name = "postsfilter"
    verbose_name = "PostsFilter"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter import checks, database  # noqa: F401
        from postsfilter.registry import registry
        from postsfilter.text import upgrade

        registry.load()
        connection_created.connect(database.turn_off_jit)
        pre_migrate.connect(_make_way_for_migrations, sender=self)
        post_migrate.connect(_prepare_database, sender=self)
        post_migrate.connect(upgrade.after_migrate, sender=self)


def _make_way_for_migrations(using: str, plan: list[tuple[Any, bool]], **_: Any) -> None:
    from django.db import connections

    from postsfilter import triggers

    if any(migration.app_label == "postsfilter" for migration, _backwards in plan):
        triggers.drop(connections[using])


def _prepare_database(using: str, **_: Any) -> None:
    """Not a migration, because flushing a database undoes it."""
    from django.db import connections

    from postsfilter import database, triggers
    from postsfilter.models import Forum
    from postsfilter.text import index

    if Forum._meta.db_table in connections[using].introspection.table_names():
        # No column is read: after migrating backwards, some are gone.
        if not Forum.objects.using(using).exists():
            Forum.objects.using(using).create(pk=Forum.ID)
        database.reserve_local_ids(connections[using])
        triggers.create(connections[using])
        index.prepare(connections[using])
