"""The thread pool in which DBOS's asynchronous steps do their work, because the ORM blocks."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError, connections

from postsfilter.db import close_if_broken
from postsfilter_workflows.runtime.context import StopSignal

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Threads are created as they are needed, and each keeps its database connection.
_pool = ThreadPoolExecutor(max_workers=32, thread_name_prefix="workflow")
# Set when the process is ending. Steps then hang, which leaves their runs for the next worker as a crash would.
shutdown = StopSignal()


async def in_thread(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    def call() -> Result:
        try:
            close_if_broken()
            return function(*args, **kwargs)
        except (DatabaseError, InterfaceError) as error:
            logger.error("The database failed during a run, which waits for it: %s", " ".join(str(error).split()))
            connections.close_all()
            raise

    try:
        await _hang_after_shutdown()
        return await asyncio.wrap_future(_pool.submit(call))
    finally:
        await _hang_after_shutdown()


async def _hang_after_shutdown() -> None:
    if shutdown.is_set():
        await asyncio.get_running_loop().create_future()
