from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.management import base
from postsfilter.sources.export import export_forum


class Command(base.PostsFilterCommand):
    help = "Write the whole forum, private posts too, as an archive."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="Such as forum.jsonl, or forum.jsonl.gz for a compressed one.")

    def handle(self, *, file: str, **_: Any) -> None:
        path = Path(file)
        try:
            counts = export_forum(path)
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.") from error
        if path.is_file():
            self.stdout.write(f"Wrote {counts['post']:,} posts in {counts['topic']:,} topics to {file}.")
