from contextlib import closing
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.discourse import get_connection, sync_discourse
from postsfilter.extensions.registry import registry
from postsfilter.host import sync_host_forum
from postsfilter.management import base
from postsfilter.management.progress import SyncProgress


class Command(base.PostsFilterCommand):
    help = "Bring the mirror up to date with a live Discourse forum, or with this project's own models."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--full", action="store_true", help="Read the whole Discourse forum again.")
        parser.add_argument("--replace", action="store_true", help="Delete a different forum that is there now.")
        parser.add_argument(
            "--same-forum", action="store_true", help="Take it as the same forum, though it looks different."
        )

    def handle(self, *, full: bool, replace: bool, same_forum: bool, **_: Any) -> None:
        if registry.host_forums:
            self.stdout.write(str(sync_host_forum(replace=replace, same_forum=same_forum)))
            return
        if get_connection() is None:
            raise CommandError(
                "There is nothing to sync with. Set POSTSFILTER_DISCOURSE_URL to a forum's address, or declare"
                " this project's own models with registry.add_host_forum."
            )
        with closing(SyncProgress(self.stderr)) as progress:
            summary = sync_discourse(
                full=full, replace=replace, same_forum=same_forum, on_progress=progress.show, on_waiting=progress.wait
            )
        self.stdout.write(str(summary))
