"""Sharing one process's threads between callers, so that none of them can take the site down.

A request waits its turn here without a thread or a database connection. When the queue is full, it is refused at once.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from django.conf import settings
from django.http.cookie import parse_cookie

from postsfilter.api.costs import is_costly_path
from postsfilter.auth.tokens import read_key

MAX_WAIT_SECONDS = 20
RETRY_SECONDS = 5

_TOKEN_PATHS = ("/api/", "/mcp")


class Overloaded(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{message} Try again in {RETRY_SECONDS} seconds.")
        self.status = status


class Capacity(NamedTuple):
    running: int
    waiting: int
    # The answer to a request for which there is no room.
    status: int
    message: str


class Gate:
    """Lets a number of requests run at once, and more wait in the order of their arrival."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity, self._turns, self._requests = capacity, asyncio.Semaphore(capacity.running), 0

    async def __aenter__(self) -> None:
        running, waiting, status, message = self._capacity
        if self._requests >= running + waiting:
            raise Overloaded(status, message)
        self._requests += 1
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS if self._turns.locked() else None):
                await self._turns.acquire()
        except BaseException as error:
            self._requests -= 1
            if isinstance(error, TimeoutError):
                raise Overloaded(status, message) from None
            raise

    async def __aexit__(self, *_: object) -> None:
        self._requests -= 1
        self._turns.release()


class Admission:
    def __init__(self, threads: int) -> None:
        third, sixth = max(threads // 3, 1), max(threads // 6, 1)
        self._callers_any = Capacity(third, 64, 429, "You have too many requests in progress.")
        self._callers_costly = Capacity(sixth, 8, 429, "You have too many counts, figures or exports in progress.")
        self._any = Gate(Capacity(threads, 256, 503, "The site is busy."))
        self._costly = Gate(Capacity(threads // 2, 32, 503, "The site is busy with counts, figures and exports."))
        # A caller's gate lasts as long as one of their requests holds it.
        self._callers: WeakValueDictionary[tuple[str, Capacity], Gate] = WeakValueDictionary()

    @asynccontextmanager
    async def callers_turn(self, caller: str, costly: bool) -> AsyncIterator[None]:
        """Hold a place in the caller's own share. Raises Overloaded."""
        async with AsyncExitStack() as gates:
            for capacity in (self._callers_costly, self._callers_any) if costly else (self._callers_any,):
                await gates.enter_async_context(self._callers.setdefault((caller, capacity), Gate(capacity)))
            yield

    @asynccontextmanager
    async def sites_turn(self, costly: bool) -> AsyncIterator[None]:
        """Hold the right to a thread. Costly requests get only half of them. Raises Overloaded."""
        async with AsyncExitStack() as gates:
            for gate in (self._costly, self._any) if costly else (self._any,):
                await gates.enter_async_context(gate)
            yield


def identify_caller(scope: dict[str, Any]) -> str:
    """The token, else the session, else the address. None is checked yet: that would take a connection."""
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    key = read_key(headers.get(b"authorization", ""))
    if key is not None and scope["path"].startswith(_TOKEN_PATHS):
        return f"token {key}"
    if session := parse_cookie(headers.get(b"cookie", "")).get(settings.SESSION_COOKIE_NAME):
        return f"session {session}"
    return f"address {(scope.get('client') or [''])[0]}"


def is_costly(scope: dict[str, Any]) -> bool:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    return scope["method"] in ("GET", "HEAD") and is_costly_path(path)
