"""What differs between SQLite and PostgreSQL in connections, locks and id sequences."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from django.apps import apps
from django.db import DatabaseError, connections, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from postsfilter import conf
from postsfilter.models import FIRST_LOCAL_ID, Forum, Mirrored

_ADVISORY_LOCK = int.from_bytes(b"postsfil")
_PASS_MEMORY = "64MB"
_RAISE_WORK_MEM = """
    SELECT old, CASE WHEN pg_size_bytes(old) < pg_size_bytes(%s) THEN set_config('work_mem', %s, true) END
    FROM (SELECT current_setting('work_mem') AS old OFFSET 0) AS setting
"""


def forum_connection() -> BaseDatabaseWrapper:
    return connections[router.db_for_write(Forum)]


def without_request_transaction(view: Callable[..., Any]) -> Callable[..., Any]:
    """Exempt a view from ATOMIC_REQUESTS, which would commit half of a refused write, or lock SQLite for a read."""
    for alias in connections:
        view = transaction.non_atomic_requests(alias)(view)
    return view


def close_if_broken() -> None:
    """Close a long-lived thread's connection if it is unusable, as after a restart of the database."""
    connection = forum_connection()
    if connection.connection is not None and not connection.is_usable():
        connection.close()


def turn_off_jit(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """PostgreSQL's JIT can spend minutes, past any timeout, on a long query that runs in milliseconds."""
    is_ours = connection.alias in (router.db_for_read(Forum), router.db_for_write(Forum))
    if is_ours and connection.vendor == "postgresql" and not conf.get_bool("POSTSFILTER_KEEP_JIT"):
        # A cursor also works with psycopg2, which must get as far as the system check that refuses it.
        with connection.connection.cursor() as cursor:
            cursor.execute("SET jit = off")


@contextmanager
def write_transaction(exclusive: bool = False) -> Iterator[None]:
    """A transaction that waits for a running import. An exclusive one waits for every other writer too.

    The lock comes first, so that whatever the transaction reads is still true when it writes.
    """
    connection = forum_connection()
    with transaction.atomic(using=connection.alias):
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                function = "pg_advisory_xact_lock" if exclusive else "pg_advisory_xact_lock_shared"
                cursor.execute(f"SELECT {function}(%s)", [_ADVISORY_LOCK])
            else:
                # SQLite waits for the write lock only if the transaction has not read yet.
                cursor.execute(f"UPDATE {Forum._meta.db_table} SET id = id WHERE 0")
        yield


@contextmanager
def unless_locked() -> Iterator[None]:
    """Skip the block's write if it would wait for SQLite's write lock, or if the database takes no writes."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        if is_sqlite:
            (milliseconds,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout = 0")
        try:
            with (
                suppress(DatabaseError),
                transaction.atomic(connection.alias) if connection.in_atomic_block else nullcontext(),
            ):
                yield
        finally:
            if is_sqlite:
                cursor.execute(f"PRAGMA busy_timeout = {milliseconds:d}")


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Let many queries see one moment of the database, without holding up writers."""
    connection = forum_connection()
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        # Not atomic(): on SQLite that may be set to take the write lock.
        is_postgresql = connection.vendor == "postgresql"
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if is_postgresql else "BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def memory_for_pass(alias: str) -> Iterator[None]:
    """Give the block's statements room to hash their sets of ids, as a pass over most of the forum needs.

    With its default of 4 MB, PostgreSQL searches every post's text again, or a list for every post.
    """
    connection = connections[alias]
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(alias), connection.cursor() as cursor:
        old, raised = cursor.execute(_RAISE_WORK_MEM, [_PASS_MEMORY] * 2).fetchone()
        yield
        if raised:
            cursor.execute("SELECT set_config('work_mem', %s, true)", [old])


def estimate_rows(connection: BaseDatabaseWrapper, table: str) -> int:
    """The size of a table, as PostgreSQL last measured it. SQLite counts."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT GREATEST(reltuples, 0) FROM pg_class WHERE oid = %s::regclass", [table])
        else:
            cursor.execute(f"SELECT COUNT(*) FROM {table}")
        return int(cursor.fetchone()[0])


def reserve_local_ids(connection: BaseDatabaseWrapper) -> None:
    """Start every sequence above the ids that a source may use, and above the rows that exist."""
    models = apps.get_app_config("postsfilter").get_models()
    last_id = FIRST_LOCAL_ID - 1
    with connection.cursor() as cursor:
        for table in (model._meta.db_table for model in models if issubclass(model, Mirrored)):
            if connection.vendor == "postgresql":
                sequence = f"pg_get_serial_sequence('{table}', 'id')"
                highest = f"GREATEST(%s, MAX(id), pg_sequence_last_value({sequence}))"
                cursor.execute(f"SELECT setval({sequence}, {highest}) FROM {table}", [last_id])
            else:
                cursor.execute(
                    "INSERT INTO sqlite_sequence (name, seq) SELECT %s, 0"
                    " WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %s)",
                    [table, table],
                )
                cursor.execute("UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = %s", [last_id, table])


def lock_names() -> None:
    """Take the lock for creating names, so that two transactions cannot create the same one."""
    if forum_connection().features.has_select_for_update:
        list(Forum.objects.select_for_update())
