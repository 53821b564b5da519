from argparse import ArgumentTypeError
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter import conf
from postsfilter.language import BadValue
from postsfilter.language.dates import parse_time
from postsfilter.language.numbers import parse_integer
from postsfilter.management import base, terminal
from postsfilter.management.base import QueryParser
from postsfilter.management.explanation import explain
from postsfilter.models import Forum
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results import formats
from postsfilter.results.serializer import serialize_posts

TABLE_LIMIT = 20
_IDS_AT_ONCE = 5_000

_WRITERS = {"json": formats.as_json, "jsonl": formats.as_jsonl, "csv": formats.as_csv}


class Command(base.PostsFilterCommand):
    help = "List the posts that match a query."

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        # Django offers no way to choose the parser's class.
        parser.__class__ = QueryParser
        return parser

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", help="In quotes, such as 'tag:bug after:7 days ago'. '' matches all.")
        parser.add_argument("--as", dest="actor", default="anonymous", metavar="NAME", help="Default: anonymous.")
        parser.add_argument(
            "--limit", type=_limit, metavar="N", help=f"Default: {TABLE_LIMIT} for the table, else all."
        )
        parser.add_argument("--count", action="store_true", help="Print only how many posts match.")
        parser.add_argument(
            "--explain", action="store_true", help="Show how the first page, or the count, is found, and how fast."
        )
        parser.add_argument("--now", metavar="ISO", help="The time that relative dates count from.")
        parser.add_argument("--format", choices=["table", "ids", *_WRITERS], default="table")
        parser.add_argument("--bom", action="store_true", help="Start the CSV with a byte order mark, for Excel.")

    def handle(self, *, query: str, actor: str, limit: int | None, now: str | None, **options: Any) -> None:
        if options["bom"] and options["format"] != "csv":
            raise CommandError("--bom needs --format csv.", returncode=2)
        found = PostsFilter(query, Guardian.for_username(actor), limit=limit, now=_moment(now) if now else None)
        if found.errors:
            described = "\n".join(terminal.format_problem(error, query) for error in found.errors)
            raise CommandError(described, returncode=2)
        for warning in found.warnings:
            self.stderr.write(f"Warning: {terminal.format_problem(warning, query)}", self.style.WARNING)
        if options["explain"]:
            self.stdout.write(explain(found, is_count=options["count"]))
        elif options["count"]:
            self.stdout.write(str(found.count()))
        elif options["format"] == "table":
            self._write_table(found)
        elif options["format"] == "ids":
            for page in found.pages(_IDS_AT_ONCE, with_bodies=False):
                self.stdout.write("".join(f"{post.pk}\n" for post in page), ending="")
        else:
            posts = _serialized(found)
            for piece in formats.as_csv(posts, bom=True) if options["bom"] else _WRITERS[options["format"]](posts):
                self.stdout.write(piece, ending="")

    def _write_table(self, found: PostsFilter) -> None:
        total = found.count()
        if found.limit is None:
            posts = serialize_posts(found.page(TABLE_LIMIT).posts, found.guardian)
        else:
            posts = list(_serialized(found, include_raw=False, include_cooked=False))
        if posts:
            self.stdout.write(terminal.table(posts) + "\n\n")
        if len(posts) < total:
            self.stdout.write(f"{len(posts)} of {total:,} posts. --limit shows more.")
        else:
            self.stdout.write(f"{total:,} post{'s' * (total != 1)}.")
        if not total and Forum.load().imported_at is None:
            self.stderr.write("No forum has been imported yet: run import_forum or demo.", self.style.WARNING)
        elif found.guardian.access.is_locked_out:
            self.stderr.write("This forum needs a login: add --as NAME or --as logged_in.", self.style.WARNING)


def _serialized(found: PostsFilter, **options: Any) -> Iterator[dict[str, Any]]:
    for posts in found.pages():
        yield from serialize_posts(posts, found.guardian, **options)


def _limit(text: str) -> int:
    try:
        return parse_integer(text, minimum=1)
    except BadValue as error:
        raise ArgumentTypeError(str(error)) from None


def _moment(text: str) -> datetime:
    try:
        return parse_time(text, conf.time_zone())
    except ValueError as error:
        raise CommandError(f"--now: {error}.", returncode=2) from None
