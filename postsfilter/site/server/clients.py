"""The client of one request, which may send too much, stall or leave."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from postsfilter.api.errors import BodyTooLarge
from postsfilter.content.validation import BODY_TOO_LARGE, MAX_BODY_BYTES
from postsfilter.db.timeouts import Cancellation

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class Client:
    """Its `receive` and `send` stand in for the server's. To them, a client that stalls is one that has left."""

    def __init__(self, receive: Receive, send: Send, stall_seconds: float) -> None:
        self._receive, self._send, self._stall_seconds = receive, send, stall_seconds
        self._body: bytes | None = None
        self._has_left = asyncio.Event()
        self._is_answered = False
        self.cancellation = Cancellation()

    async def read_body(self) -> bool:
        """Read the whole body, before the request has a thread. Return whether it came. Raises BodyTooLarge."""
        body = bytearray()
        message: Message = {"more_body": True}
        while message.get("more_body"):
            try:
                async with asyncio.timeout(self._stall_seconds):
                    message = await self._receive()
            except TimeoutError:
                return False
            body += message.get("body", b"")
            if len(body) > MAX_BODY_BYTES:
                raise BodyTooLarge(BODY_TOO_LARGE)
        self._body = bytes(body)
        return bool(message["type"] != "http.disconnect")

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Notice during the block if the client leaves. Its body must have been read."""
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()

    async def receive(self) -> Message:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body}
        await self._has_left.wait()
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if self._has_left.is_set():
            # Let the task that listens for a disconnect run, even if a stream never waits.
            await asyncio.sleep(0)
            return
        self._is_answered = message["type"] == "http.response.body" and not message.get("more_body")
        try:
            async with asyncio.timeout(self._stall_seconds):
                await self._send(message)
        except TimeoutError:
            logger.warning("Dropped a client that read nothing for %g seconds.", self._stall_seconds)
            self._has_left.set()

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        # A server also reports a disconnect once the answer is complete.
        if not self._is_answered:
            self._has_left.set()
            await asyncio.to_thread(self.cancellation.cancel)
