"""A pool of request threads, which keep their database connections from one request to the next.

Under ASGI, Django starts a thread for each request, and each thread has to connect anew. `admission` bounds the pool.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from asgiref.sync import ThreadSensitiveContext
from django.db import close_old_connections, connections


class ThreadPool:
    def __init__(self) -> None:
        self._idle: list[ThreadPoolExecutor] = []

    @asynccontextmanager
    async def thread(self) -> AsyncIterator[None]:
        """Run Django's synchronous code inside the block in a thread that no other request shares."""
        thread = self._idle.pop() if self._idle else ThreadPoolExecutor(max_workers=1, thread_name_prefix="request")
        try:
            async with ThreadSensitiveContext(executor=thread):
                yield
            # A view keeps running after its client has left. Wait for it, so that the next request does not have to.
            await asyncio.wrap_future(thread.submit(close_old_connections))
        except BaseException:
            _retire(thread)
            raise
        self._idle.append(thread)

    def close(self) -> None:
        """End the idle threads, and close their connections."""
        while self._idle:
            _retire(self._idle.pop(), wait=True)


def _retire(thread: ThreadPoolExecutor, wait: bool = False) -> None:
    thread.submit(connections.close_all)
    thread.shutdown(wait=wait)
