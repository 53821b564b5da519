from typing import Any

from django.apps import AppConfig
from django.core.checks import Tags
from django.core.checks import register as register_check
from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

from postsfilter import signals


class PostsFilterConfig(AppConfig):
    name = "postsfilter"
    verbose_name = "PostsFilter"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter import checks  # noqa: F401
        from postsfilter.changes.saves import log_save
        from postsfilter.db import connection
        from postsfilter.extensions.registry import registry
        from postsfilter.tasks import monitoring
        from postsfilter.text import upgrade

        registry.load()
        register_check(monitoring.check_consumers)
        register_check(monitoring.check_tasks, Tags.database)
        signals.row_saving.connect(log_save)
        connection_created.connect(connection.turn_off_jit)
        pre_migrate.connect(_drop_triggers_before_migrating, sender=self)
        post_migrate.connect(_prepare_database, sender=self)
        post_migrate.connect(upgrade.after_migrate, sender=self)


# Connected on import, because an app that is listed before ours can make the registry load before our `ready()`.
@receiver(signals.register_built_ins)
def _register_built_ins(registry: Any, **_: Any) -> None:
    from postsfilter import actions, changes, embedding, filters, follows, sources
    from postsfilter.discourse import syncing, watch
    from postsfilter.extensions import ORDERS
    from postsfilter.extensions.orders import RELEVANCE
    from postsfilter.sources.records import CORE_TYPES

    filters.register(registry)
    for order in (*ORDERS.values(), RELEVANCE):
        registry.add_order(order)
    sources.register(registry)
    changes.register(registry)
    embedding.register(registry)
    follows.register(registry)
    actions.register(registry)
    syncing.register(registry)
    watch.register(registry)
    registry.core_record_names.update(CORE_TYPES)


@receiver(signals.host_forum_added)
def _follow_host_forum(forum: Any, **_: Any) -> None:
    from postsfilter import host

    host.follow(forum)


def _drop_triggers_before_migrating(using: str, plan: list[tuple[Any, bool]], **_: Any) -> None:
    from postsfilter.db import triggers

    if any(migration.app_label == "postsfilter" for migration, _backwards in plan):
        triggers.drop(connections[using])


def _prepare_database(using: str, **_: Any) -> None:
    """Create the state rows, id ranges, triggers and text index. A migration cannot, as a flush would undo that."""
    from postsfilter.db import connection, triggers
    from postsfilter.models import ChangeLog, Forum
    from postsfilter.text import index

    tables = connections[using].introspection.table_names()
    if ChangeLog._meta.db_table in tables and not ChangeLog.objects.using(using).exists():
        ChangeLog.objects.using(using).create(pk=ChangeLog.ID)
    if Forum._meta.db_table in tables:
        # This query reads no column, because some are missing after migrating backwards.
        if not Forum.objects.using(using).exists():
            Forum.objects.using(using).create(pk=Forum.ID)
        connection.reserve_local_ids(connections[using])
        triggers.create(connections[using])
        index.prepare(connections[using])
