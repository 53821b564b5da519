"""Shows how far a sync has come: on one line at a terminal, and on a line each minute in a log."""

import time
from datetime import timedelta

from django.core.management.base import OutputWrapper
from django.utils import timezone
from django.utils.timesince import timeuntil

from postsfilter.models import SyncState

_SECONDS_BETWEEN_LINES = 60
_CLEAR_LINE = "\r\x1b[K"


class SyncProgress:
    def __init__(self, output: OutputWrapper) -> None:
        self._output = output
        self._stages: set[str] = set()
        self._written_at = 0.0

    def wait(self) -> None:
        self._output.write("Another process is syncing. Waiting for it…", style_func=str)

    def show(self, state: SyncState) -> None:
        line = f"{state.stage}: {state.fraction_done:.0%}{_time_left(state.seconds_left)}"
        if self._output.isatty():
            self._output.write(_CLEAR_LINE + line, style_func=str, ending="")
        elif state.stage not in self._stages or time.monotonic() - self._written_at >= _SECONDS_BETWEEN_LINES:
            self._output.write(line, style_func=str)
            self._written_at = time.monotonic()
        self._stages.add(state.stage)
        self._output.flush()

    def close(self) -> None:
        if self._stages and self._output.isatty():
            self._output.write(_CLEAR_LINE, style_func=str, ending="")


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    now = timezone.now()
    duration = timeuntil(now + timedelta(seconds=seconds), now).replace("\xa0", " ")
    return ", under a minute left" if seconds < 60 else f", about {duration} left"
