"""Threads that outlive a request, and so keep their database connections.

Under ASGI, Django starts a thread for each request, and each thread has to connect anew.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from asgiref.sync import ThreadSensitiveContext
from django.db import close_old_connections, connections

# More requests at once than this get threads too, which are then ended.
MOST_IDLE = 12

_idle: list[ThreadPoolExecutor] = []


@asynccontextmanager
async def kept_thread() -> AsyncIterator[None]:
    """Django's synchronous work inside the block has a thread to itself."""
    thread = _idle.pop() if _idle else ThreadPoolExecutor(max_workers=1, thread_name_prefix="request")
    is_free = False
    try:
        async with ThreadSensitiveContext(executor=thread):
            yield
        # A view goes on after its client has left, and the next request must not wait behind it.
        await asyncio.wrap_future(thread.submit(close_old_connections))
        is_free = True
    finally:
        if is_free and len(_idle) < MOST_IDLE:
            _idle.append(thread)
        else:
            thread.submit(connections.close_all)
            thread.shutdown(wait=False)
