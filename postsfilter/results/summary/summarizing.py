"""`summarize`, which every surface that shows figures calls."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from itertools import islice, pairwise
from typing import Any

from postsfilter.errors import InvalidInput
from postsfilter.extensions.registry import registry
from postsfilter.language import InvalidFilter, Problem, Query, any_of, parse, term
from postsfilter.language.query import without_origins
from postsfilter.models import Post
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results import periods
from postsfilter.results.facets import Label, narrow_query, top_labels
from postsfilter.results.serializer import format_time
from postsfilter.results.summary.comparison import Period, date_value, find_period, previous_query
from postsfilter.results.summary.figures import FIRST_POSTS, Criteria, answer_query
from postsfilter.results.summary.rising import find_rising
from postsfilter.results.summary.sql import Aggregates, Sums, aggregate
from postsfilter.results.summary.variants import related_filter, with_query

_INTERVALS = ("day", "week", "month", "quarter", "year")
GROUPINGS = (*_INTERVALS, "category", "tag", "author")
COMPARISONS = ("previous",)
DEFAULT_GROUPS, MAX_GROUPS = 50, 1_000
MAX_PERIODS = 4_000


def summarize(
    posts_filter: PostsFilter,
    *,
    group_by: str | None = None,
    compare: str | None = None,
    replied_by: str | Query | None = None,
    max_groups: int = DEFAULT_GROUPS,
    rising: bool = True,
    group_queries: bool = False,
) -> dict[str, Any]:
    """The figures of a filter's matches, as plain data that JSON can hold.

    `replied_by` is a query that a reply must match to count as an answer. With `compare="previous"`, the result also
    has the period before and, unless `rising` is false, what rose most. `max_groups` limits categories, tags and
    authors. `group_queries` gives each group the `queries` that the totals have.
    """
    _check_options(group_by, compare, max_groups)
    posts_filter.raise_for_errors()
    answers, warnings = _read_replied_by(posts_filter, replied_by)
    criteria = Criteria(answer_query(answers), _solution_query(posts_filter))
    period = find_period(posts_filter)
    earlier = with_query(posts_filter, previous_query(posts_filter, period)) if compare else None
    with_rising = earlier is not None and rising
    current = _measure(posts_filter, period, criteria, group_by, with_rising)
    previous = earlier and _measure(earlier, find_period(earlier), criteria, group_by, with_rising)
    labels, label_count = list[Label](), 0
    if group_by and group_by not in _INTERVALS:
        counts = {key: sums.posts for key, sums in current.aggregates.sums.items() if key is not None}
        labels, label_count = top_labels(posts_filter.guardian, group_by, counts, max_groups)
    risen = None
    if previous and with_rising:
        risen = find_rising(posts_filter, current.aggregates, previous.posts_filter, previous.aggregates)
    return {
        **current.describe(labels, group_queries),
        "timezone": str(posts_filter.timezone),
        "group_by": group_by,
        "groups_omitted": label_count - len(labels),
        "previous": previous and previous.describe(labels, group_queries),
        "rising": risen,
        "warnings": [asdict(warning) for warning in (*posts_filter.warnings, *warnings)],
    }


def _check_options(group_by: str | None, compare: str | None, max_groups: int) -> None:
    if group_by not in (None, *GROUPINGS):
        raise InvalidInput(f"group_by must be one of {', '.join(GROUPINGS)}.")
    if compare not in (None, *COMPARISONS):
        raise InvalidInput("compare can only be previous.")
    if not isinstance(max_groups, int) or not 1 <= max_groups <= MAX_GROUPS:
        raise InvalidInput(f"max_groups must be a whole number from 1 to {MAX_GROUPS:,}.")


def _read_replied_by(posts_filter: PostsFilter, replied_by: str | Query | None) -> tuple[Query, list[Problem]]:
    """Its problems have no position, which would be taken for one in the main query."""

    def label(problem: Problem) -> Problem:
        return replace(problem, message=f"In the query for replies: {problem.message}", start=None, end=None)

    replies = related_filter(posts_filter, replied_by)
    directives = [Problem(f"{each.key}: has no meaning here.", each.key) for each in replies.query.directives]
    if errors := replies.errors or directives:
        raise InvalidFilter(map(label, errors))
    query = without_origins(replies.query)
    # The terms of an answer can take a valid query past a limit, and every topic would then seem unanswered.
    if errors := related_filter(posts_filter, answer_query(query)).errors:
        raise InvalidFilter(map(label, errors))
    return query, list(map(label, replies.warnings))


def _solution_query(posts_filter: PostsFilter) -> Query | None:
    """A plugin's query counts only if the actor may use its filters."""
    queries = (without_origins(parse(text)) for text in registry.solved_queries)
    usable = [query for query in queries if not related_filter(posts_filter, query).errors]
    return any_of(usable) if usable else None


@dataclass(frozen=True)
class _Measurement:
    """The sums for one period."""

    posts_filter: PostsFilter
    period: Period
    criteria: Criteria
    # If the groups are periods: the start of each, and then the end of the last.
    boundaries: list[datetime]
    aggregates: Aggregates

    def describe(self, labels: list[Label], group_queries: bool) -> dict[str, Any]:
        start, end, zone = self.period.start, self.period.end, self.posts_filter.timezone
        sums = self.aggregates.sums

        def group(narrowing: Query, own: Sums, since: datetime | None) -> dict[str, Any]:
            entry = {**self.criteria.figures(own), "query": narrow_query(self.posts_filter, narrowing, own.posts)}
            if group_queries:
                entry["queries"] = self.criteria.queries(self.posts_filter, narrowing, own, since)
            return entry

        groups = [{"id": each.id, "name": each.name, **group(each.narrowing, sums[each.id], start)} for each in labels]
        for number, (first, last) in enumerate(pairwise(self.boundaries)):
            dates = term("after", date_value(first, zone)) & term("before", date_value(last, zone))
            times = {"start": format_time(first), "end": format_time(last)}
            name = first.astimezone(zone).date().isoformat()
            groups.append({"name": name, **times, **group(dates, sums[number], first)})
        return {
            "query": str(self.posts_filter.query),
            "start": start and format_time(start),
            "end": end and format_time(end),
            "totals": self.criteria.figures(sums[None]),
            "queries": self.criteria.queries(self.posts_filter, Query(), sums[None], start),
            "groups": groups,
        }


def _measure(
    posts_filter: PostsFilter, period: Period, criteria: Criteria, group_by: str | None, with_subjects: bool
) -> _Measurement:
    boundaries = _find_boundaries(posts_filter, period, group_by) if group_by in _INTERVALS else []
    with_solution = Post.objects.none()
    if criteria.with_solution is not None:
        with_solution = related_filter(posts_filter, FIRST_POSTS & criteria.with_solution).search()
    aggregates = aggregate(
        posts_filter.search_for_pass(),
        visible=posts_filter.guardian.posts(),
        replies=related_filter(posts_filter, criteria.answers).search(),
        with_solution=with_solution,
        since=period.start,
        grouping=(boundaries[:-1] or None) if group_by in _INTERVALS else group_by,
        with_subjects=with_subjects,
    )
    return _Measurement(posts_filter, period, criteria, boundaries, aggregates)


def _find_boundaries(posts_filter: PostsFilter, period: Period, interval: str) -> list[datetime]:
    """Cover the query's period, or where that is unbounded its matches. One with only a start runs at least to now."""
    start, end, zone = period.start, period.end, posts_filter.timezone
    span = () if start and end else periods.time_span(posts_filter) or ()
    first = start or min(span, default=None)
    try:
        last = (
            end - timedelta(microseconds=1) if end else max([*span, posts_filter.now] if start else span, default=None)
        )
        if first is None or last is None or last < first:
            return []
        days = periods.period_boundaries(interval, first.astimezone(zone).date(), last.astimezone(zone).date())
        boundaries = [periods.start_of_day(day, zone) for day in islice(days, MAX_PERIODS + 2)]
    except OverflowError:
        raise InvalidInput("The period is too near the end of the calendar to be divided.") from None
    if len(boundaries) > MAX_PERIODS + 1:
        raise InvalidInput(
            f"That would be more than {MAX_PERIODS:,} groups of one {interval}."
            " Group by a longer interval, or narrow the query with after: and before:."
        )
    return [start or boundaries[0], *boundaries[1:-1], end or boundaries[-1]]
