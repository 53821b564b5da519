"""Stopping a query that runs too long, inside the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django.db import OperationalError, transaction

from postsfilter import conf
from postsfilter.db.connection import forum_connection
from postsfilter.errors import PostsFilterError

_SQLITE_STEPS_BETWEEN_LOOKS = 20_000


class QueryTimeout(PostsFilterError):
    pass


@dataclass(frozen=True)
class _Limit:
    deadline: float
    seconds: float

    def has_passed(self) -> bool:
        return time.monotonic() >= self.deadline

    def timeout(self) -> QueryTimeout:
        return QueryTimeout(
            f"The query was stopped at the time limit of {self.seconds:g} seconds. Narrow it, for example with after:."
        )


# A connection belongs to one thread, and so does the limit in force on it.
class _InForce(threading.local):
    limit: _Limit | None = None


_in_force = _InForce()


@contextmanager
def time_limit(seconds: float | None = None) -> Iterator[None]:
    """All the statements inside share the time. The default is POSTSFILTER_QUERY_SECONDS.

    Inside another limit, the earlier end holds, and the outer block may go on after the inner has timed out.
    Writes inside are kept, except that on PostgreSQL an exception undoes them, as in `transaction.atomic`.
    """
    seconds = seconds or conf.query_seconds()
    limit, outer = _Limit(time.monotonic() + seconds, seconds), _in_force.limit
    if outer and outer.deadline < limit.deadline:
        limit = replace(outer)
    connection = forum_connection()
    connection.ensure_connection()
    is_postgresql = connection.vendor == "postgresql"

    def before_each(execute: Callable[..., Any], *arguments: Any) -> Any:
        # An outer limit stands back, or it would get in the way of the inner one's rollback.
        if _in_force.limit is limit:
            left = limit.deadline - time.monotonic()
            if left <= 0:
                raise limit.timeout()
            if is_postgresql:
                connection.connection.execute(f"SET LOCAL statement_timeout = {int(left * 1000) + 1}")
        return execute(*arguments)

    _in_force.limit = limit
    try:
        with (
            _local_timeout(outer) if is_postgresql else _interrupted(limit, outer),
            connection.execute_wrapper(before_each),
        ):
            yield
    except OperationalError:
        if not limit.has_passed():
            raise
        raise limit.timeout() from None
    finally:
        _in_force.limit = outer


@contextmanager
def _local_timeout(outer: _Limit | None) -> Iterator[None]:
    """SET LOCAL needs a transaction. Inside another one it outlasts the block, so the old value is put back."""
    connection = forum_connection()
    driver = connection.connection
    # An outer limit sets the timeout before each of its statements, and puts the old one back itself.
    must_restore = outer is None and not connection.get_autocommit()
    with transaction.atomic(connection.alias), connection.wrap_database_errors:
        before = driver.execute("SHOW statement_timeout").fetchone() if must_restore else None
        yield
        if must_restore and not connection.needs_rollback:
            driver.execute("SELECT set_config('statement_timeout', %s, true)", before)


@contextmanager
def _interrupted(limit: _Limit, outer: _Limit | None) -> Iterator[None]:
    sqlite = forum_connection().connection
    sqlite.set_progress_handler(limit.has_passed, _SQLITE_STEPS_BETWEEN_LOOKS)
    try:
        yield
    finally:
        sqlite.set_progress_handler(outer and outer.has_passed, _SQLITE_STEPS_BETWEEN_LOOKS)
