"""The ORM blocks, so the engine's steps do their work in these threads."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError, connections

from postsfilter.db import close_if_broken

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Each keeps its database connection, and threads are made only as they are needed.
_pool = ThreadPoolExecutor(max_workers=32, thread_name_prefix="workflow")


# Set when the process is ending. From then on, no step starts work or hears of its result.
stopping = Event()
_work_in_hand: set[Callable[[], None]] = set()


@contextmanager
def on_stop(abandon: Callable[[], None]) -> Iterator[None]:
    _work_in_hand.add(abandon)
    try:
        yield
    finally:
        _work_in_hand.discard(abandon)


def stop() -> None:
    """Leave unfinished runs as a crash would, for the next worker, without waiting for their nodes."""
    stopping.set()
    for abandon in list(_work_in_hand):
        abandon()


async def in_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    def guarded() -> Result:
        try:
            close_if_broken()
            return work(*arguments)
        except (DatabaseError, InterfaceError) as error:
            logger.error("The database failed during a run, which waits for it: %s", " ".join(str(error).split()))
            connections.close_all()
            raise

    try:
        await _halt_if_stopping()
        return await asyncio.wrap_future(_pool.submit(guarded))
    finally:
        await _halt_if_stopping()


async def _halt_if_stopping() -> None:
    if stopping.is_set():
        await asyncio.get_running_loop().create_future()
