import signal
from contextlib import suppress
from threading import Event, current_thread, main_thread
from typing import Any

from postsfilter.management import PostsFilterCommand


class Command(PostsFilterCommand):
    help = "Run workflows until stopped. On PostgreSQL, start as many as you like."

    def handle(self, **_: Any) -> None:
        from postsfilter_workflows.engine.worker import run_worker

        if current_thread() is main_thread():
            # SIGTERM acts as Ctrl-C, also under a host's manage.py, so that a supervisor's stop is not a crash.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), run_worker():
            self.stdout.write("The worker is running (Ctrl-C stops it)")
            self.stdout.flush()
            Event().wait()
