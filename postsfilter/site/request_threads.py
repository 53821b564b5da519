"""A pool of request threads, which keep their database connections from one request to the next.

Under ASGI, Django starts a thread for each request, and each thread has to connect anew.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from asgiref.sync import ThreadSensitiveContext
from django.db import close_old_connections, connections

# Any number of requests can run at once, but only this many threads are kept afterwards.
MAX_IDLE_THREADS = 12

_idle_threads: list[ThreadPoolExecutor] = []


@asynccontextmanager
async def pooled_thread() -> AsyncIterator[None]:
    """Run Django's synchronous code inside the block in a thread from the pool, which no other request shares."""
    thread = _idle_threads.pop() if _idle_threads else ThreadPoolExecutor(max_workers=1, thread_name_prefix="request")
    is_free = False
    try:
        async with ThreadSensitiveContext(executor=thread):
            yield
        # A view keeps running after its client has left. Wait for it, so that the next request does not have to.
        await asyncio.wrap_future(thread.submit(close_old_connections))
        is_free = True
    finally:
        if is_free and len(_idle_threads) < MAX_IDLE_THREADS:
            _idle_threads.append(thread)
        else:
            thread.submit(connections.close_all)
            thread.shutdown(wait=False)
