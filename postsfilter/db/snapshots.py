"""Reading one moment of the database under the query time limit."""

from collections.abc import Iterator
from contextlib import contextmanager

from postsfilter.db.connection import consistent_reads, forum_connection
from postsfilter.db.timeouts import time_limit


@contextmanager
def timed_snapshot() -> Iterator[None]:
    """`consistent_reads` and `time_limit` together. Inside a transaction, that transaction's isolation applies."""
    connection = forum_connection()
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        # Each of the two would begin a transaction, so the limit's own is made the snapshot.
        with time_limit():
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        with consistent_reads(), time_limit():
            yield
