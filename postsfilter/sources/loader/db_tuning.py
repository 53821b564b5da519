"""Tunes the database for an import, and leaves it ready for queries."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db import Error

from postsfilter.db.connection import forum_connection

logger = logging.getLogger(__name__)

_SQLITE_CACHE_KIB = 64_000
_SECONDS_BETWEEN_MERGES = 2
_POSTGRESQL_SETTINGS = {
    # GIN merges pending entries far faster in large runs. Every search reads them all, which limits the size.
    "gin_pending_list_limit": "32MB",
    "work_mem": "64MB",
    # The statistics do not know the new rows, so each batch could be planned as a scan of the whole table.
    "enable_seqscan": "off",
    "jit": "off",
}


@contextmanager
def bulk_settings() -> Iterator[None]:
    """Apply the settings that speed up bulk writes. Use this inside a transaction."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            swap_setting = "SELECT current_setting(%s), set_config(%s, %s, true)"
            old_values = {
                name: cursor.execute(swap_setting, [name, name, value]).fetchone()[0]
                for name, value in _POSTGRESQL_SETTINGS.items()
            }
            # A rollback puts them back by itself, but an outer transaction may go on after a success.
            yield
            for name, value in old_values.items():
                cursor.execute(swap_setting, [name, name, value])
        else:
            (cache_size,) = cursor.execute("PRAGMA cache_size").fetchone()
            cursor.execute(f"PRAGMA cache_size = -{_SQLITE_CACHE_KIB}")
            try:
                yield
            finally:
                # Django's cursor would refuse in a transaction that has failed.
                connection.connection.execute(f"PRAGMA cache_size = {cache_size}")


@contextmanager
def background_gin_merge() -> Iterator[None]:
    """Let a second connection, and so a second core, merge GIN's pending entries. It changes no row."""
    connection = forum_connection()
    # An outer transaction may hold locks that the second connection would wait for.
    if connection.vendor != "postgresql" or not connection.get_autocommit():
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_merge_until, args=[done])
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _merge_until(done: threading.Event) -> None:
    with closing(forum_connection()) as connection:
        try:
            while not done.wait(_SECONDS_BETWEEN_MERGES):
                with connection.cursor() as cursor:
                    cursor.execute("SELECT gin_clean_pending_list('pf_text_tokens')")
        except Error as error:
            logger.info("The import merges its text index by itself: %s", error)


def refresh_statistics() -> None:
    """Run ANALYZE. Until then, PostgreSQL plans as if the tables were empty."""
    if forum_connection().vendor == "postgresql":
        _run_on_forum_tables("ANALYZE")


def vacuum() -> None:
    """Run VACUUM after the commit. It allows index-only scans, and merges GIN's pending entries."""
    connection = forum_connection()
    if connection.vendor == "postgresql" and connection.get_autocommit():
        try:
            # Truncating would lock readers out.
            _run_on_forum_tables("VACUUM (TRUNCATE false)")
        except Error as error:
            logger.warning("The import is complete, but the VACUUM after it failed: %s", error)


def _run_on_forum_tables(command: str) -> None:
    connection = forum_connection()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if table.startswith("postsfilter_"):
                cursor.execute(f"{command} {connection.ops.quote_name(table)}")
