"""The ORM blocks, so the engine's steps do their work in these threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError, connections

Result = TypeVar("Result")

# Each keeps its database connection, and threads are made only as they are needed.
_pool = ThreadPoolExecutor(max_workers=32, thread_name_prefix="workflow")


async def in_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    def guarded() -> Result:
        try:
            return work(*arguments)
        except (DatabaseError, InterfaceError):
            connections.close_all()
            raise

    return await asyncio.wrap_future(_pool.submit(guarded))
