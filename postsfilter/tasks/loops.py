"""Calling functions again and again in this process."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from django.db import connections

logger = logging.getLogger(__name__)

SECONDS_AFTER_FAILURE = 5
SECONDS_TO_STOP = 2
_MAX_PAUSE_SECONDS = 60


@contextmanager
def repeating(loops: Iterable[tuple[Callable[[], None], float]]) -> Iterator[None]:
    """Until the block is left, call each function in a thread of its own, with that many seconds between calls."""
    stopping = Event()
    threads = [Thread(target=_repeat, args=(*loop, stopping), daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(SECONDS_TO_STOP)


def _repeat(function: Callable[[], None], seconds: float, stopping: Event) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        try:
            function()
            pause = seconds
        except Exception as error:
            pause = min(max(pause * 2, SECONDS_AFTER_FAILURE), _MAX_PAUSE_SECONDS)
            logger.error("%s failed, and is tried again in %g seconds: %r", function.__name__, pause, error)
            connections.close_all()
    connections.close_all()
