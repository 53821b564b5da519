"""Bringing the database up to this version, which every command does first."""

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from postsfilter.site import environment

_ADVISORY_LOCK = int.from_bytes(b"pfmigrat")


def bring_up_database() -> None:
    # This module is imported before Django is set up.
    from postsfilter.checks import check_driver
    from postsfilter.text import upgrade

    if errors := check_driver():
        raise ImproperlyConfigured(errors[0].msg)
    with upgrade.postponed():
        _migrate()
    upgrade.start_in_background()


def _migrate() -> None:
    # Even the first look takes the lock: two processes cannot turn on SQLite's write-ahead log at once.
    with environment.setup_lock():
        if not is_behind(connection):
            return
        if connection.vendor == "postgresql":
            # Other machines may be starting too. Closing the connection lets the lock go.
            connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            call_command("migrate", interactive=False, verbosity=0)
        finally:
            connection.close()


def is_behind(database: BaseDatabaseWrapper) -> bool:
    executor = MigrationExecutor(database)
    loader = executor.loader
    known = {*loader.disk_migrations, *(key for each in loader.disk_migrations.values() for key in each.replaces)}
    ours = {app for app in loader.migrated_apps if app.startswith("postsfilter")}
    if any(key[0] in ours for key in loader.applied_migrations.keys() - known):
        raise ImproperlyConfigured(
            "This database has been upgraded by a newer PostsFilter. Install that version, or restore a backup."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
