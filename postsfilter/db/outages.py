"""Waiting for PostgreSQL to come up when a long-lived process starts."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connections

from postsfilter.db.connection import forum_connection

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_MAX_WAIT_SECONDS = 600
_SECONDS_BETWEEN_TRIES = 0.5
# More than one, because the server may have come back between the failure and our ping.
_MAX_FAILURES_WHILE_UP = 3


def retry_during_outage(start: Callable[[], Result], *other_errors: type[Exception]) -> Result:
    """Call `start`, and again after any outage of the server. Other failures, such as a wrong password, are raised."""
    deadline, failures_while_up = time.monotonic() + _MAX_WAIT_SECONDS, 0
    errors: tuple[type[Exception], ...] = (OperationalError, InterfaceError, *other_errors)
    while True:
        try:
            return start()
        except errors as error:
            if forum_connection().vendor != "postgresql":
                raise
            connections.close_all()
            if _is_up():
                failures_while_up += 1
            else:
                cause = str(error).strip().partition("\n")[0]
                logger.warning("Waiting up to ten minutes for PostgreSQL: %s", cause)
                while time.monotonic() < deadline and not _is_up():
                    time.sleep(_SECONDS_BETWEEN_TRIES)
            if failures_while_up == _MAX_FAILURES_WHILE_UP or time.monotonic() >= deadline:
                raise


def _is_up() -> bool:
    """Whether the server accepts connections, as pg_isready tests it. The credentials are not checked."""
    from psycopg import conninfo, pq

    parameters = forum_connection().get_connection_params()
    address = {name: parameters[name] for name in ("host", "port", "service", "user", "dbname") if name in parameters}
    answer = pq.PGconn.ping(conninfo.make_conninfo(connect_timeout=5, **address).encode())
    return answer not in (pq.Ping.REJECT, pq.Ping.NO_RESPONSE)
