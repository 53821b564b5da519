"""The type of a periodic task."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    run: Callable[[], object]
    # Returns the seconds from the end of one run to the start of the next.
    interval: Callable[[], float]
    # A quick test that only reads. While it is false, the task is not started.
    has_work: Callable[[], bool] = lambda: True
