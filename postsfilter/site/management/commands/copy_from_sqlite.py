from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from postsfilter.management import base
from postsfilter.site import environment
from postsfilter.site.copying import copy_from_sqlite

_REPORTED_MODELS = ("posts", "topics", "users", "API tokens", "saved filters", "workflows", "runs")


class Command(base.PostsFilterCommand):
    help = "Copy everything from SQLite into the empty PostgreSQL database of DATABASE_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="Default: the database in POSTSFILTER_HOME.")

    def handle(self, *, file: Path | None, **_: Any) -> None:
        path = file or environment.sqlite_file()
        counts = copy_from_sqlite(path)
        self.stdout.write(f"Copied {sum(counts.values()):,} rows from {path}, which is unchanged. Among them:")
        for name in _REPORTED_MODELS:
            if name in counts:
                self.stdout.write(f"  {name}: {counts[name]:,}")
