"""A lock for each task, shared by all processes. It needs no renewing, and ends with the process that holds it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from hashlib import blake2b
from pathlib import Path
from typing import Any

from django.db import connections
from filelock import FileLock, Timeout

from postsfilter.db.connection import forum_connection

# The transaction may idle for as long as the task runs. The probes end it within a minute of its machine vanishing.
_LOCK_SETTINGS = """
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3
"""


def try_lock(name: str) -> AbstractContextManager[bool]:
    """Hold the lock for the block if it is free, and give whether it was. This never waits."""
    connection: Any = forum_connection()
    if connection.vendor == "postgresql":
        return _try_advisory_lock(name)
    # No other process can reach a database in memory, such as that of a project's tests.
    return nullcontext(True) if connection.is_in_memory_db() else _try_file_lock(name)


@contextmanager
def _try_advisory_lock(name: str) -> Iterator[bool]:
    """Lock in a transaction on a second connection. A session's lock would not work through a transaction pooler."""
    key = int.from_bytes(blake2b(name.encode(), digest_size=8, person=b"postsfilter.task").digest(), signed=True)
    with closing(connections.create_connection(forum_connection().alias)) as connection:
        connection.set_autocommit(False)
        with connection.cursor() as cursor:
            cursor.execute(_LOCK_SETTINGS)
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [key])
            (is_locked,) = cursor.fetchone()
        yield is_locked
        # Closing alone would return before the server has released the lock.
        if connection.is_usable():
            connection.rollback()


@contextmanager
def _try_file_lock(name: str) -> Iterator[bool]:
    """Lock a file beside the database. A lock in the database could not be taken or renewed during an import."""
    folder = Path(f"{forum_connection().settings_dict['NAME']}.tasks")
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / f"{name}.lock", timeout=0))
        except Timeout:
            is_locked = False
        else:
            is_locked = True
        yield is_locked
