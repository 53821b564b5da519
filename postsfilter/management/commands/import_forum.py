from typing import Any

from django.core.management.base import CommandParser

from postsfilter.management import base
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.exclusions import excluded_ids
from postsfilter.sources.importing import import_forum

_FLAGS = ("replace", "same_forum", "allow_older", "allow_removals", "partial", "dry_run")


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
        parser.add_argument(
            "--allow-removals", action="store_true", help="Accept an import that removes more than half of the forum."
        )
        parser.add_argument("--partial", action="store_true", help="Add, change and delete only the records given.")
        parser.add_argument("--dry-run", action="store_true", help="Print what would change, and change nothing.")

    def handle(self, *, source: str, **options: Any) -> None:
        self.stdout.write(str(import_forum(source, **{name: options[name] for name in _FLAGS})))
        # This logs a warning if the import has renamed a category that POSTSFILTER_EXCLUDED_CATEGORIES names.
        excluded_ids(CategoryTree.load())
