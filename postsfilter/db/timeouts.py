"""Stopping a query that runs too long, or that nobody waits for, inside the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from django.db import OperationalError, transaction

from postsfilter import conf
from postsfilter.db.connection import forum_connection
from postsfilter.errors import PostsFilterError

_SQLITE_STEPS_BETWEEN_CHECKS = 20_000
# PostgreSQL's timeout counts from the start of each statement. It is set again once this share of the time has passed.
_PRECISION = 0.02
_CANCEL_SECONDS, _SECONDS_BETWEEN_CANCELS = 5, 0.2


class QueryTimeout(PostsFilterError):
    pass


class Cancellation:
    """Lets another thread end every time limit that was entered under `cancellable`."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._drivers: list[Any] = []
        self._lock = threading.Condition()

    def cancel(self) -> None:
        """PostgreSQL ignores a request that comes just before a statement starts, so it is repeated."""
        deadline = time.monotonic() + _CANCEL_SECONDS
        with self._lock:
            self.is_cancelled = True
            while self._drivers and time.monotonic() < deadline:
                for driver in self._drivers:
                    with suppress(driver.Error):
                        driver.cancel_safe(timeout=_CANCEL_SECONDS)
                self._lock.wait_for(lambda: not self._drivers, _SECONDS_BETWEEN_CANCELS)

    @contextmanager
    def interrupting(self, driver: Any) -> Iterator[None]:
        """Cancel the statements of this PostgreSQL connection during the block, and never one that follows it."""
        with self._lock:
            self._drivers.append(driver)
        try:
            yield
        finally:
            with self._lock:
                self._drivers.remove(driver)
                self._lock.notify_all()


_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextmanager
def cancellable(cancellation: Cancellation | None) -> Iterator[None]:
    token = _cancellation.set(cancellation)
    try:
        yield
    finally:
        _cancellation.reset(token)


@dataclass(frozen=True)
class _Limit:
    deadline: float
    seconds: float
    cancellation: Cancellation | None

    def has_passed(self) -> bool:
        return time.monotonic() >= self.deadline or bool(self.cancellation and self.cancellation.is_cancelled)

    def error(self) -> QueryTimeout:
        return QueryTimeout(
            f"The query was stopped at the time limit of {self.seconds:g} seconds. Narrow it, for example with after:."
        )


# A connection belongs to one thread, and so does the limit that applies to it.
class _ActiveLimit(threading.local):
    limit: _Limit | None = None
    # Until this time, the timeout that PostgreSQL was last given is near enough.
    timeout_valid_until = 0.0


_active = _ActiveLimit()


@contextmanager
def time_limit(seconds: float | None = None) -> Iterator[None]:
    """Raise QueryTimeout once the block's statements have run past `seconds`, by default POSTSFILTER_QUERY_SECONDS.

    Inside another limit, the earlier deadline applies, and the outer block may go on after the inner has timed out.
    Writes inside are kept, except that on PostgreSQL an exception undoes them, as in `transaction.atomic`.
    """
    seconds = seconds or conf.query_seconds()
    limit, outer = _Limit(time.monotonic() + seconds, seconds, _cancellation.get()), _active.limit
    if outer and outer.deadline < limit.deadline:
        limit = replace(outer)
    connection = forum_connection()
    connection.ensure_connection()
    is_postgresql = connection.vendor == "postgresql"

    def apply_deadline(execute: Callable[..., Any], *arguments: Any) -> Any:
        # Only the innermost limit applies; an outer one would block its rollback.
        if _active.limit is limit:
            if limit.has_passed():
                raise limit.error()
            if is_postgresql and (now := time.monotonic()) >= _active.timeout_valid_until:
                milliseconds = max(int((limit.deadline - now) * 1000), 0) + 1
                connection.connection.execute(f"SET LOCAL statement_timeout = {milliseconds}")
                _active.timeout_valid_until = now + limit.seconds * _PRECISION
        return execute(*arguments)

    _active.limit, _active.timeout_valid_until = limit, 0
    cancellation = limit.cancellation if is_postgresql else None
    try:
        with (
            _postgresql_timeout(outer) if is_postgresql else _sqlite_timeout(limit, outer),
            cancellation.interrupting(connection.connection) if cancellation else nullcontext(),
            connection.execute_wrapper(apply_deadline),
        ):
            yield
    except OperationalError:
        if not limit.has_passed():
            raise
        raise limit.error() from None
    finally:
        _active.limit, _active.timeout_valid_until = outer, 0


@contextmanager
def _postgresql_timeout(outer: _Limit | None) -> Iterator[None]:
    """SET LOCAL needs a transaction. Inside another one it outlasts the block, so the old value is put back."""
    connection = forum_connection()
    driver = connection.connection
    is_nested = not connection.get_autocommit()
    with transaction.atomic(connection.alias), connection.wrap_database_errors:
        # An outer limit sets its own timeout again before its next statement.
        previous = driver.execute("SHOW statement_timeout").fetchone() if is_nested and outer is None else ["0"]
        try:
            yield
        finally:
            # Also after an exception, or the last millisecond of the timeout could cancel the savepoint's rollback.
            if is_nested and driver.info.transaction_status.name == "INTRANS":
                driver.execute("SELECT set_config('statement_timeout', %s, true)", previous)


@contextmanager
def _sqlite_timeout(limit: _Limit, outer: _Limit | None) -> Iterator[None]:
    sqlite = forum_connection().connection
    sqlite.set_progress_handler(limit.has_passed, _SQLITE_STEPS_BETWEEN_CHECKS)
    try:
        yield
    finally:
        sqlite.set_progress_handler(outer and outer.has_passed, _SQLITE_STEPS_BETWEEN_CHECKS)
