"""Keeping a command alive while its threads work."""

import signal
from contextlib import AbstractContextManager, suppress
from threading import Event, current_thread, main_thread

from django.core.management.base import BaseCommand


def run_until_stopped(command: BaseCommand, work: AbstractContextManager[None], announcement: str) -> None:
    if current_thread() is main_thread():
        # SIGTERM acts as Ctrl-C, also under a host's manage.py, so that a supervisor's stop is not a crash.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), work:
        command.stdout.write(f"{announcement} (Ctrl-C stops it)")
        command.stdout.flush()
        Event().wait()
