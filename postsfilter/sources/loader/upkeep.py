"""Setting the database up for an import, and leaving it fit for queries."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error

from postsfilter.database import forum_connection

logger = logging.getLogger(__name__)

_SQLITE_CACHE_KIB = 100_000
_POSTGRESQL_SETTINGS = {
    # GIN merges its pending entries far faster in large runs. Searches read them all, so not larger.
    "gin_pending_list_limit": "32MB",
    "work_mem": "64MB",
    # The statistics do not know the new rows, so each batch could be planned as a scan of the whole table.
    "enable_seqscan": "off",
    "jit": "off",
}


@contextmanager
def bulk_settings() -> Iterator[None]:
    """For use inside a transaction."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            change = "SELECT current_setting(%s), set_config(%s, %s, true)"
            before = {
                name: cursor.execute(change, [name, name, value]).fetchone()[0]
                for name, value in _POSTGRESQL_SETTINGS.items()
            }
            # A rollback puts them back by itself, but an outer transaction may go on after a success.
            yield
            for name, value in before.items():
                cursor.execute(change, [name, name, value])
        else:
            (cache_size,) = cursor.execute("PRAGMA cache_size").fetchone()
            cursor.execute(f"PRAGMA cache_size = -{_SQLITE_CACHE_KIB}")
            try:
                yield
            finally:
                # Django's cursor would refuse in a transaction that has failed.
                connection.connection.execute(f"PRAGMA cache_size = {cache_size}")


def refresh_statistics() -> None:
    """Until it has analysed the new rows, PostgreSQL plans as if the tables were empty."""
    if forum_connection().vendor == "postgresql":
        _on_our_tables("ANALYZE")


def vacuum() -> None:
    """After the commit: let PostgreSQL answer from indexes alone, and merge GIN's pending entries."""
    connection = forum_connection()
    if connection.vendor == "postgresql" and connection.get_autocommit():
        try:
            # Truncating would lock readers out.
            _on_our_tables("VACUUM (TRUNCATE false)")
        except Error as error:
            logger.warning("The import is complete, but the VACUUM after it failed: %s", error)


def _on_our_tables(command: str) -> None:
    connection = forum_connection()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if table.startswith("postsfilter_"):
                cursor.execute(f"{command} {connection.ops.quote_name(table)}")
