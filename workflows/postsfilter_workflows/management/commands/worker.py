from contextlib import suppress
from threading import Event
from typing import Any

from postsfilter.management import base


class Command(base.Command):
    help = "Run workflows until stopped. On PostgreSQL, start as many as you like."

    def handle(self, **_: Any) -> None:
        from postsfilter_workflows.engine.worker import working

        with suppress(KeyboardInterrupt), working():
            self.stdout.write("The worker is running (Ctrl-C stops it)")
            self.stdout.flush()
            Event().wait()
