from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.management import base
from postsfilter.management.waiting import run_until_stopped
from postsfilter.tasks import runner


class Command(base.PostsFilterCommand):
    help = "Run the periodic tasks and the change log's consumers, as serve and worker also do."

    def add_arguments(self, parser: CommandParser) -> None:
        modes = parser.add_mutually_exclusive_group()
        modes.add_argument("--once", action="store_true", help="Run what is due, and end.")
        modes.add_argument("--skip", metavar="CONSUMER", help="Move a failing consumer past what it fails on, and end.")

    def handle(self, *, once: bool, skip: str | None, **_: Any) -> None:
        if skip is not None:
            self.stdout.write(f"{skip} has skipped {runner.skip_event(skip)}.")
        elif not once:
            run_until_stopped(self, runner.running_tasks(), "Tasks are running")
        elif failed := runner.run_due_tasks():
            raise CommandError(f"These tasks failed: {', '.join(failed)}.")
