import json
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter import conf
from postsfilter.discourse.notices import list_warnings
from postsfilter.discourse.status import get_mirror_status
from postsfilter.errors import InvalidInput
from postsfilter.language import InvalidFilter, Problem, parse_time
from postsfilter.management import base, terminal
from postsfilter.models import Forum
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results import summary
from postsfilter.results.summary import FIGURE_LABELS, format_change, format_figure

# Each figure's heading in the table of groups.
_HEADINGS = dict(
    zip(
        FIGURE_LABELS,
        ("POSTS", "TOPICS", "AUTHORS", "NEW", "LIKES", "ANSWERED", "SOLVED", "MEDIAN", "P90"),
        strict=True,
    )
)


class Command(base.PostsFilterCommand):
    help = "Give the figures of the posts that match a query."

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        # Django offers no way to choose the parser's class.
        parser.__class__ = base.QueryParser
        return parser

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", help="In quotes, such as 'tag:bug after:30 days ago'. '' matches all.")
        parser.add_argument("--as", dest="actor", default="anonymous", metavar="NAME", help="Default: anonymous.")
        parser.add_argument("--group-by", choices=summary.GROUPINGS)
        parser.add_argument("--compare", choices=summary.COMPARISONS, help="The query needs an after: term.")
        parser.add_argument("--replied-by", metavar="QUERY", help="Count only these replies, such as group:staff.")
        parser.add_argument(
            "--max-groups",
            type=int,
            default=summary.DEFAULT_GROUPS,
            metavar="N",
            help="For categories, tags and authors. Default: %(default)s.",
        )
        parser.add_argument("--now", metavar="ISO", help="The time that relative dates count from.")
        parser.add_argument("--timezone", metavar="ZONE", help="Such as Europe/Paris. Default: the site's.")
        parser.add_argument("--format", choices=["table", "json"], default="table")

    def handle(self, *, query: str, actor: str, now: str | None, timezone: str | None, **options: Any) -> None:
        try:
            moment = parse_time(now, conf.time_zone()) if now else None
        except ValueError as error:
            raise CommandError(f"--now: {error}.", returncode=2) from None
        posts_filter = PostsFilter(query, Guardian.for_username(actor), now=moment, timezone=timezone)
        names = ("group_by", "compare", "replied_by", "max_groups")
        try:
            result = summary.summarize(posts_filter, **{name: options[name] for name in names})
        except InvalidFilter as invalid:
            message = "\n".join(terminal.format_problem(error, query) for error in invalid.errors)
            raise CommandError(message, returncode=2) from None
        except InvalidInput as error:
            raise CommandError(terminal.printable(str(error)), returncode=2) from None
        warnings = [terminal.format_problem(Problem(**warning), query) for warning in result["warnings"]]
        warnings += list_warnings(get_mirror_status(Forum.load()))
        if posts_filter.guardian.access.is_locked_out:
            warnings.append("This forum needs a login: add --as NAME or --as logged_in.")
        for warning in warnings:
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)
        if options["format"] == "json":
            self.stdout.write(json.dumps(result, indent=2))
        else:
            self.stdout.write("\n\n".join(_sections(result)))


def _sections(result: dict[str, Any]) -> Iterator[str]:
    previous, rising = result["previous"], result["rising"]
    rows = [["", "NOW", "BEFORE", "CHANGE"]] if previous else []
    for name, label in FIGURE_LABELS.items():
        rows.append([label, format_figure(name, value := result["totals"][name])])
        if previous:
            earlier = previous["totals"][name]
            rows[-1] += [format_figure(name, earlier), format_change(name, value, earlier)]
    yield terminal.format_columns(rows)
    if result["groups"]:
        yield _group_table(result["group_by"], result["groups"])
    if result["groups_omitted"]:
        yield f"{result['groups_omitted']:,} more groups are left out. --max-groups shows more."
    if previous:
        yield f"The period before is: {terminal.printable(previous['query'])}"
        if previous["groups"]:
            yield _group_table(result["group_by"], previous["groups"])
    for kind in ("tags", "topics", "words") if rising else ():
        rows = [[each["name"], f"{each['posts']:,}", f"{each['previous_posts']:,}"] for each in rising[kind]]
        yield (
            terminal.format_columns([[f"RISING {kind.upper()}", "POSTS", "BEFORE"], *rows])
            if rows
            else f"No {kind} rose."
        )
    if rising and (sample := rising["word_sample"]):
        yield f"The words were picked from {sample['posts']:,} posts, and {sample['previous_posts']:,} earlier ones."


def _group_table(group_by: str, groups: list[dict[str, Any]]) -> str:
    rows = [[group["name"], *(format_figure(name, group[name]) for name in _HEADINGS)] for group in groups]
    return terminal.format_columns([[group_by.upper(), *_HEADINGS.values()], *rows])
