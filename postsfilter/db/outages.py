"""Starting a long-lived process while PostgreSQL is away."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connections

from postsfilter.db.connection import forum_connection

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_PATIENCE_SECONDS = 600
_SECONDS_BETWEEN_TRIES = 0.5
# The server may have come back between a failure and the look at it.
_FAILURES_WHILE_UP = 3


def retry_during_outage(start: Callable[[], Result], *other_errors: type[Exception]) -> Result:
    """Tries `start` again when the server is back. Any other failure, such as a wrong password, is raised."""
    deadline, failures_while_up = time.monotonic() + _PATIENCE_SECONDS, 0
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
            if failures_while_up == _FAILURES_WHILE_UP or time.monotonic() >= deadline:
                raise


def _is_up() -> bool:
    """As pg_isready asks it: whether the server takes connections at all, whoever may log in."""
    from psycopg import conninfo, pq

    parameters = forum_connection().get_connection_params()
    address = {name: parameters[name] for name in ("host", "port", "service", "user", "dbname") if name in parameters}
    answer = pq.PGconn.ping(conninfo.make_conninfo(connect_timeout=5, **address).encode())
    return answer not in (pq.Ping.REJECT, pq.Ping.NO_RESPONSE)
