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
from postsfilter.models import Forum, TextIndex
from postsfilter.posting.reindex import rebuild_index
from postsfilter.site.upgrading import is_behind
from postsfilter.sources.loader.db_tuning import bulk_settings, refresh_statistics, vacuum

_SOURCE = "source"
# A new database has rows in these already.
_PREFILLED = (ContentType, Permission, Forum, TextIndex)


def copy_from_sqlite(path: Path) -> dict[str, int]:
    """Returns the number of rows of each kind. The file is not changed."""
    if connection.vendor != "postgresql":
        raise InvalidInput("Set DATABASE_URL to the PostgreSQL database that is to be filled.")
    if not path.is_file():
        raise InvalidInput(f"There is no file {path}.")
    models = [
        model for model in apps.get_models(include_auto_created=True) if model._meta.managed and not model._meta.proxy
    ]
    with _opened(path), write_transaction(exclusive=True), bulk_settings():
        _refuse_unless_empty(models)
        for model in _PREFILLED:
            model._base_manager.all().delete()
        counts = {str(model._meta.verbose_name_plural): _copy(model) for model in models}
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        reserve_local_ids(connection)
        rebuild_index(Forum.load().index_language)
        refresh_statistics()
    vacuum()
    return counts


@contextmanager
def _opened(path: Path) -> Iterator[None]:
    """With the write lock, so that nothing is written there meanwhile and then missed."""
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {"transaction_mode": "IMMEDIATE"}}
    source = connections[_SOURCE] = DatabaseWrapper(
        connections.configure_settings({"default": given})["default"], _SOURCE
    )
    with closing(source), transaction.atomic(_SOURCE):
        if is_behind(source):
            raise InvalidInput(
                f"{path} is not a database of this version with these plugins."
                " Run `postsfilter migrate` on it first, without DATABASE_URL."
            )
        if absent := {app for app, _ in MigrationRecorder(source).applied_migrations()} - apps.app_configs.keys():
            raise InvalidInput(f"{path} holds tables of {', '.join(sorted(absent))}. Install that here first.")
        yield


def _refuse_unless_empty(models: list[type[Model]]) -> None:
    for model in models:
        if model not in _PREFILLED and model._base_manager.exists():
            raise InvalidInput(
                f"The PostgreSQL database holds {model._meta.verbose_name_plural} already. Use a new one."
            )


def _copy(model: type[Model]) -> int:
    rows = model._base_manager.using(_SOURCE).order_by("pk").values().iterator(chunk_size=20)
    count = 0
    for batch in batched_by_length(
        rows, lambda row: sum(len(each) for each in row.values() if isinstance(each, str | bytes))
    ):
        insert_rows(model, batch)
        count += len(batch)
    return count
