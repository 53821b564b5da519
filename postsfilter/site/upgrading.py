"""Migrates the database to this version before a command runs."""

from contextlib import closing

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from postsfilter.site import environment

_ADVISORY_LOCK = int.from_bytes(b"pfmigrat")


def migrate_database() -> None:
    # This module is imported before Django is set up.
    from postsfilter.checks import check_driver
    from postsfilter.text import upgrade

    if errors := check_driver():
        raise ImproperlyConfigured(errors[0].msg)
    # Even the check needs the lock, because two processes cannot turn on SQLite's write-ahead log at once.
    with upgrade.postponed(), environment.setup_lock():
        if has_pending_migrations(connection):
            if connection.vendor == "postgresql":
                # Other machines may be starting too. Closing the connection releases the lock.
                connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
            with closing(connection):
                call_command("migrate", interactive=False, verbosity=0)
    upgrade.start_in_background()


def has_pending_migrations(database: BaseDatabaseWrapper) -> bool:
    """Whether the database needs migrating. One that a newer version has migrated is refused."""
    executor = MigrationExecutor(database)
    loader = executor.loader
    replaced = {key for migration in loader.disk_migrations.values() for key in migration.replaces}
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys() - replaced
    if any(app.startswith("postsfilter") and app in loader.migrated_apps for app, _ in unknown):
        raise ImproperlyConfigured(
            "This database has been upgraded by a newer PostsFilter. Install that version, or restore a backup."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
