"""Copying every table of a SQLite site into an empty PostgreSQL database, in one transaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from postsfilter.db.batches import batched_by_length
from postsfilter.db.bulk import insert_rows
from postsfilter.db.connection import reserve_local_ids, write_transaction
from postsfilter.errors import InvalidInput
from postsfilter.models import ChangeLog, ConsumerCursor, Forum, TaskState, TextIndex
from postsfilter.posting.reindex import rebuild_index
from postsfilter.site.upgrading import has_pending_migrations
from postsfilter.sources.loader.db_tuning import bulk_settings, refresh_statistics, vacuum

_SOURCE_ALIAS = "source"
# A new database has rows in these already, or gets them as soon as it is served.
_PREFILLED_MODELS = (ContentType, Permission, Forum, TextIndex, ChangeLog, ConsumerCursor, TaskState)


def copy_from_sqlite(path: Path) -> dict[str, int]:
    """Copy the database in the file, which is not changed. Return the row counts by each model's plural name."""
    if connection.vendor != "postgresql":
        raise InvalidInput("Set DATABASE_URL to the PostgreSQL database that is to be filled.")
    if not path.is_file():
        raise InvalidInput(f"There is no file {path}.")
    all_models = apps.get_models(include_auto_created=True)
    models = [model for model in all_models if model._meta.managed and not model._meta.proxy]
    with _open_source(path), write_transaction(exclusive=True), bulk_settings():
        for model in models:
            if model not in _PREFILLED_MODELS and model._base_manager.exists():
                name = model._meta.verbose_name_plural
                raise InvalidInput(f"The PostgreSQL database holds {name} already. Use a new one.")
        for model in _PREFILLED_MODELS:
            model._base_manager.all().delete()
        counts = {str(model._meta.verbose_name_plural): _copy_rows(model) for model in models}
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        reserve_local_ids(connection)
        rebuild_index(Forum.load().index_language)
        refresh_statistics()
    vacuum()
    return counts


@contextmanager
def _open_source(path: Path) -> Iterator[None]:
    """Connect to the file and hold its write lock, so that no row is written during the copy and then missed."""
    config = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {"transaction_mode": "IMMEDIATE"}}
    source = DatabaseWrapper(connections.configure_settings({"default": config})["default"], _SOURCE_ALIAS)
    connections[_SOURCE_ALIAS] = source
    with closing(source), transaction.atomic(_SOURCE_ALIAS):
        if has_pending_migrations(source):
            raise InvalidInput(
                f"{path} is not a database of this version with these plugins."
                " Run `postsfilter migrate` on it first, without DATABASE_URL."
            )
        migrated_apps = {app for app, _ in MigrationRecorder(source).applied_migrations()}
        if missing_apps := migrated_apps - apps.app_configs.keys():
            raise InvalidInput(f"{path} holds tables of {', '.join(sorted(missing_apps))}. Install that here first.")
        yield


def _copy_rows(model: type[Model]) -> int:
    rows = model._base_manager.using(_SOURCE_ALIAS).order_by("pk").values().iterator(chunk_size=20)
    count = 0
    for batch in batched_by_length(rows, lambda row: sum(len(v) for v in row.values() if isinstance(v, str | bytes))):
        insert_rows(model, batch)
        count += len(batch)
    return count
