from typing import Any

from django.core.management.base import CommandParser

from postsfilter.management import base
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.exclusions import excluded_ids
from postsfilter.sources.importing import import_forum


class Command(base.PostsFilterCommand):
    help = "Import a forum, or bring its mirror up to date. On any error, nothing is changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "source", help="An archive, a Stack Exchange dump, a Discourse backup or a Discourse database's URL."
        )
        parser.add_argument("--replace", action="store_true", help="Delete a different forum that is there now.")
        parser.add_argument(
            "--same-forum", action="store_true", help="Take it as the same forum, though it looks different."
        )
        parser.add_argument("--allow-older", action="store_true", help="Accept an export older than the last one.")

    def handle(self, *, source: str, replace: bool, same_forum: bool, allow_older: bool, **_: Any) -> None:
        self.stdout.write(str(import_forum(source, replace=replace, same_forum=same_forum, allow_older=allow_older)))
        # This logs a warning if the import has renamed a category that POSTSFILTER_EXCLUDED_CATEGORIES names.
        excluded_ids(CategoryTree.load())
