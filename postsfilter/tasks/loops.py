"""Calling functions again and again in this process."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import NamedTuple

from django.db import connections

logger = logging.getLogger(__name__)

SECONDS_AFTER_FAILURE = 5
SECONDS_TO_STOP = 2
_MAX_PAUSE_SECONDS = 60


class Loop(NamedTuple):
    function: Callable[[], None]
    # The pause after each call.
    seconds: float
    # If given, each call also waits until this is set, and clears it.
    signal: Event | None = None


@contextmanager
def repeating(loops: Sequence[Loop]) -> Iterator[None]:
    """Until the block is left, call each function in a thread of its own."""
    stopping = Event()
    threads = [Thread(target=_repeat, args=(*loop, stopping), daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for loop in loops:
            if loop.signal:
                loop.signal.set()
        for thread in threads:
            thread.join(SECONDS_TO_STOP)


def _repeat(function: Callable[[], None], seconds: float, signal: Event | None, stopping: Event) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        if signal:
            signal.wait()
            signal.clear()
            if stopping.is_set():
                break
        try:
            function()
            pause = seconds
        except Exception as error:
            pause = min(max(pause * 2, SECONDS_AFTER_FAILURE), _MAX_PAUSE_SECONDS)
            logger.error("%s failed, and is tried again in %g seconds: %r", function.__name__, pause, error)
            connections.close_all()
    connections.close_all()
