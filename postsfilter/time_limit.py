"""Stopping a query that runs too long, inside the database."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import OperationalError, transaction

from postsfilter import conf
from postsfilter.database import forum_connection
from postsfilter.errors import PostsFilterError

_SQLITE_STEPS_BETWEEN_LOOKS = 20_000


class QueryTimeout(PostsFilterError):
    pass


@contextmanager
def time_limit(seconds: float | None = None) -> Iterator[None]:
    """All the reads inside share the time. The default is POSTSFILTER_QUERY_SECONDS."""
    seconds = seconds or conf.query_seconds()
    deadline = time.monotonic() + seconds
    timeout = QueryTimeout(
        f"The query was stopped at the time limit of {seconds:g} seconds. Narrow it, for example with after:."
    )
    connection = forum_connection()
    connection.ensure_connection()
    is_postgresql = connection.vendor == "postgresql"

    def before_each(execute: Callable[..., Any], *arguments: Any) -> Any:
        left = deadline - time.monotonic()
        if left <= 0:
            raise timeout
        if is_postgresql:
            connection.connection.execute(f"SET LOCAL statement_timeout = {int(left * 1000) + 1}")
        return execute(*arguments)

    try:
        with (
            (_undone_settings if is_postgresql else _interrupted_at)(deadline),
            connection.execute_wrapper(before_each),
        ):
            yield
    except OperationalError:
        if time.monotonic() < deadline:
            raise
        raise timeout from None


@contextmanager
def _undone_settings(_: float) -> Iterator[None]:
    """SET LOCAL needs a transaction. Rolling it back keeps the limit out of a transaction around it."""
    alias = forum_connection().alias
    with transaction.atomic(alias):
        yield
        transaction.set_rollback(True, alias)


@contextmanager
def _interrupted_at(deadline: float) -> Iterator[None]:
    sqlite = forum_connection().connection
    sqlite.set_progress_handler(lambda: time.monotonic() > deadline, _SQLITE_STEPS_BETWEEN_LOOKS)
    try:
        yield
    finally:
        sqlite.set_progress_handler(None, 0)
