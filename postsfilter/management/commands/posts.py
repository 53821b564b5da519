from argparse import ArgumentTypeError
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter import conf
from postsfilter.discourse.notices import list_warnings
from postsfilter.discourse.status import get_mirror_status
from postsfilter.language import BadValue
from postsfilter.language.dates import parse_time
from postsfilter.language.numbers import parse_integer
from postsfilter.management import base, terminal
from postsfilter.management.explain import explain
from postsfilter.models import Forum
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results import formats
from postsfilter.results.serializer import serialize_posts

TABLE_LIMIT = 20
_EXPLAINED_PAGE_SIZE = 50
_IDS_PER_PAGE = 5_000

_WRITERS = {"json": formats.stream_json, "jsonl": formats.stream_jsonl}


class Command(base.PostsFilterCommand):
    help = "List the posts that match a query."
    noun = "post"
    # Without these, a CSV has the fields of a post.
    csv_fields: tuple[str, ...] = ()

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        # Django offers no way to choose the parser's class.
        parser.__class__ = base.QueryParser
        return parser

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", help="In quotes, such as 'tag:bug after:7 days ago'. '' matches all.")
        parser.add_argument("--as", dest="actor", default="anonymous", metavar="NAME", help="Default: anonymous.")
        parser.add_argument(
            "--limit", type=_parse_limit, metavar="N", help=f"Default: {TABLE_LIMIT} for the table, else all."
        )
        parser.add_argument("--count", action="store_true", help=f"Print only how many {self.noun}s match.")
        parser.add_argument(
            "--explain", action="store_true", help="Show how the first page, or the count, is found, and how fast."
        )
        parser.add_argument("--now", metavar="ISO", help="The time that relative dates count from.")
        parser.add_argument("--format", choices=["table", "ids", *_WRITERS, "csv"], default="table")
        parser.add_argument("--bom", action="store_true", help="Start the CSV with a byte order mark, for Excel.")

    def handle(self, *, query: str, actor: str, limit: int | None, now: str | None, **options: Any) -> None:
        if options["bom"] and options["format"] != "csv":
            raise CommandError("--bom needs --format csv.", returncode=2)
        guardian = Guardian.for_username(actor)
        posts_filter = PostsFilter(query, guardian, limit=limit, now=_parse_now(now) if now else None)
        if posts_filter.errors:
            message = "\n".join(terminal.format_problem(error, query) for error in posts_filter.errors)
            raise CommandError(message, returncode=2)
        for warning in posts_filter.warnings:
            self.stderr.write(f"Warning: {terminal.format_problem(warning, query)}", self.style.WARNING)
        for sentence in list_warnings(get_mirror_status(Forum.load())):
            self.stderr.write(f"Warning: {sentence}", self.style.WARNING)
        if options["explain"] and options["count"]:
            self.stdout.write(explain(posts_filter, lambda: f"a count of {self.count(posts_filter):,}"))
        elif options["explain"]:
            size = _EXPLAINED_PAGE_SIZE
            self.stdout.write(explain(posts_filter, lambda: f"a page of {self.page_length(posts_filter, size)}"))
        elif options["count"]:
            self.stdout.write(str(self.count(posts_filter)))
        elif options["format"] == "table":
            self._write_table(posts_filter)
        else:
            for chunk in self._stream(posts_filter, options["format"], options["bom"]):
                self.stdout.write(chunk, ending="")

    def count(self, posts_filter: PostsFilter) -> int:
        return posts_filter.count()

    def page_length(self, posts_filter: PostsFilter, size: int) -> int:
        return len(posts_filter.page(size).posts)

    def id_pages(self, posts_filter: PostsFilter) -> Iterator[list[int]]:
        return ([post.pk for post in page] for page in posts_filter.pages(_IDS_PER_PAGE, with_bodies=False))

    def serialize_all(self, posts_filter: PostsFilter, **options: Any) -> Iterator[dict[str, Any]]:
        for posts in posts_filter.pages():
            yield from serialize_posts(posts, posts_filter.guardian, **options)

    def format_table(self, results: list[dict[str, Any]]) -> str:
        return terminal.format_table(results)

    def _stream(self, posts_filter: PostsFilter, file_format: str, bom: bool) -> Iterator[str]:
        if file_format == "ids":
            return ("".join(f"{row_id}\n" for row_id in page) for page in self.id_pages(posts_filter))
        if file_format == "csv":
            return formats.stream_csv(self.serialize_all(posts_filter), bom=bom, fields=self.csv_fields)
        return _WRITERS[file_format](self.serialize_all(posts_filter))

    def _write_table(self, posts_filter: PostsFilter) -> None:
        total = self.count(posts_filter)
        shown = posts_filter.copy_with(limit=TABLE_LIMIT) if posts_filter.limit is None else posts_filter
        results = list(self.serialize_all(shown, include_raw=False, include_cooked=False))
        if results:
            self.stdout.write(self.format_table(results) + "\n\n")
        if len(results) < total:
            self.stdout.write(f"{len(results)} of {total:,} {self.noun}s. --limit shows more.")
        else:
            self.stdout.write(f"1 {self.noun}." if total == 1 else f"{total:,} {self.noun}s.")
        if not total and Forum.load().imported_at is None:
            self.stderr.write("No forum has been imported yet: run import_forum or demo.", self.style.WARNING)
        elif posts_filter.guardian.access.is_locked_out:
            self.stderr.write("This forum needs a login: add --as NAME or --as logged_in.", self.style.WARNING)


def _parse_limit(text: str) -> int:
    try:
        return parse_integer(text, minimum=1)
    except BadValue as error:
        raise ArgumentTypeError(str(error)) from None


def _parse_now(text: str) -> datetime:
    try:
        return parse_time(text, conf.time_zone())
    except ValueError as error:
        raise CommandError(f"--now: {error}.", returncode=2) from None
