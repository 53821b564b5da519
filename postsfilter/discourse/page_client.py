"""The client for requests that someone is waiting for in a browser."""

import math
import time
from collections.abc import Mapping
from typing import Any

from postsfilter.discourse.budget import Priority
from postsfilter.discourse.client import Client
from postsfilter.discourse.connection import Connection
from postsfilter.discourse.errors import Unavailable

TOTAL_SECONDS = 15.0
_MAX_WAIT_SECONDS = 3


class PageClient(Client):
    """Tries each request once, waits only briefly for a rate limit, and gives up `TOTAL_SECONDS` after it is made."""

    def __init__(self, connection: Connection, priority: Priority = Priority.WRITE) -> None:
        super().__init__(connection, priority)
        self._deadline = time.monotonic() + TOTAL_SECONDS

    def request(
        self, method: str, path: str, params: Mapping[str, Any] | None = None, body: Any = None, **_: Any
    ) -> Any:
        return self._try(method, path, params, body)

    def wait(self, seconds: float) -> None:
        if seconds > min(_MAX_WAIT_SECONDS, self._deadline - time.monotonic()):
            raise Unavailable(
                f"The limit on requests to the forum has been reached. Try again in {math.ceil(seconds)} seconds."
            )
        super().wait(seconds)

    def request_seconds(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise Unavailable(f"{self.connection.url} is too slow to answer. Try again.")
        return seconds
