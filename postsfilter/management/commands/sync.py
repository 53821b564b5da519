from typing import Any

from django.core.management.base import CommandParser

from postsfilter.host import sync_host_forum
from postsfilter.management import base


class Command(base.PostsFilterCommand):
    help = "Bring the mirror up to date with its live source: the models that this project declares as its forum."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--replace", action="store_true", help="Delete a different forum that is there now.")
        parser.add_argument(
            "--same-forum", action="store_true", help="Take it as the same forum, though it looks different."
        )

    def handle(self, *, replace: bool, same_forum: bool, **_: Any) -> None:
        self.stdout.write(str(sync_host_forum(replace=replace, same_forum=same_forum)))
