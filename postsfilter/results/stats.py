"""Statistics of a query's matches: when they were written, where, and by whom."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from dateutil.relativedelta import relativedelta
from django.db.models import Case, Max, Min, QuerySet, Value, When

from postsfilter.db.expressions import in_ids
from postsfilter.language import Query, term
from postsfilter.language.dates import parse_date
from postsfilter.language.tree import NOTHING, Node, Term, conjoin, conjuncts
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.aggregates import count_groups

MAX_FACETS = 10
_MAX_PERIODS = 62

_INTERVALS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}


@dataclass(frozen=True)
class Facet:
    id: int
    name: str
    count: int
    # The whole query, narrowed to these posts.
    query: str


@dataclass(frozen=True)
class Period:
    start: date
    count: int
    query: str


@dataclass(frozen=True)
class Stats:
    count: int
    interval: str
    over_time: list[Period]
    categories: list[Facet]
    tags: list[Facet]
    authors: list[Facet]


def compute_stats(posts_filter: PostsFilter) -> Stats:
    span = _time_span(posts_filter)
    if span is None:
        return Stats(0, "day", [], [], [], [])
    interval, days = _period_boundaries(*(end.astimezone(posts_filter.timezone).date() for end in span))
    starts = [datetime.combine(day, time.min, posts_filter.timezone).astimezone(UTC) for day in days]
    counts = count_groups(posts_filter.search(), _period_number(starts, 0, len(days) - 1), MAX_FACETS)
    return Stats(
        count=sum(counts.periods.values()),
        interval=interval,
        over_time=list(_periods(posts_filter, days, counts.periods)),
        categories=list(_category_facets(posts_filter, counts.categories)),
        tags=_named_facets(posts_filter, counts.tags, posts_filter.guardian.readable_tags(), partial(term, "tag")),
        authors=_named_facets(posts_filter, counts.authors, posts_filter.guardian.members(), author_term),
    )


def author_term(username: str) -> Query:
    """The term for an author's posts. The language strips one leading @, so a name that has one needs a second."""
    return term("username", f"@{username}" if username.startswith("@") else username)


def _time_span(posts_filter: PostsFilter) -> tuple[datetime, datetime] | None:
    """When the first and last matches were written. Two pages of one post are far cheaper than a pass over all."""
    if posts_filter.errors or posts_filter.limit is not None or posts_filter.offset:
        ends = posts_filter.search().aggregate(first=Min("created_at"), last=Max("created_at"))
        return ends["first"] and (ends["first"], ends["last"])
    times = []
    for order in ("oldest", "latest"):
        if not (posts := posts_filter.copy_with(order=order).page(1, with_bodies=False).posts):
            return None
        times.append(posts[0].created_at)
    return min(times), max(times)


def _top(counts: dict[int, int], ids: Iterable[int]) -> list[tuple[int, int]]:
    return sorted(((key, counts[key]) for key in ids if key in counts), key=lambda row: (-row[1], row[0]))[:MAX_FACETS]


def _named_facets(
    posts_filter: PostsFilter, counts: dict[int, int], visible: QuerySet[Any], make_term: Callable[[str], Query]
) -> list[Facet]:
    """Facets for tags or authors. Only those in `visible` are listed, so that no hidden name is given away."""
    names = dict(visible.filter(in_ids("id", counts)).values_list("id", visible.model.NAME_FIELD))
    return [
        Facet(key, names[key], count, _narrow_query(posts_filter, make_term(names[key]), count))
        for key, count in _top(counts, names)
    ]


def _category_facets(posts_filter: PostsFilter, counts: dict[int, int]) -> Iterator[Facet]:
    tree = posts_filter.guardian.categories()
    for category_id, count in _top(counts, (row.id for row in tree if not row.deleted)):
        row = tree.by_id[category_id]
        has_children = len(tree.with_descendants([category_id])) > 1
        narrowing = term("category", tree.query_value(row), exact=has_children)
        yield Facet(category_id, tree.full_name(row), count, _narrow_query(posts_filter, narrowing, count))


def _narrow_query(posts_filter: PostsFilter, narrowing: Query, count: int) -> str:
    """The text of a query for the `count` posts of one facet or period."""
    query = posts_filter.query
    if narrowing.problems:
        return str(query)
    added = conjuncts(narrowing.root)
    kept = [part for part in conjuncts(query.root) if part not in added and not _is_implied(part, added, posts_filter)]
    # If the query has a limit, the facet's posts are the first `count` that the narrower query matches.
    limit = Query()
    if posts_filter.limit is not None:
        limit = term("max_results", count) if count else Query(NOTHING)
    directives = tuple(directive for directive in query.directives if directive.key != "max_results")
    return str(Query(conjoin(kept), directives) & narrowing & limit)


def _is_implied(part: Node, added: tuple[Node, ...], posts_filter: PostsFilter) -> bool:
    """Whether the added terms make this one redundant. Dropping it stops terms from piling up with each click."""
    if not isinstance(part, Term):
        return False
    if part.key in ("category", "categories"):
        # A facet names one category that has matches, so every category term of the query includes it.
        return any(isinstance(node, Term) and node.key == "category" for node in added)
    if part.key not in ("after", "before") or len(part.values) != 1:
        return False
    bounds = [node for node in (part, *added) if isinstance(node, Term) and node.key == part.key]
    old, *others = (parse_date(bound.values[0].text, posts_filter.now, posts_filter.timezone) for bound in bounds)
    return any(old <= other if part.key == "after" else old >= other for other in others)


def _periods(posts_filter: PostsFilter, days: list[date], counts: dict[int, int]) -> Iterator[Period]:
    for number, (start, end) in enumerate(pairwise(days)):
        count = counts.get(number, 0)
        yield Period(start, count, _narrow_query(posts_filter, term("after", start) & term("before", end), count))


def _period_boundaries(first: date, last: date) -> tuple[str, list[date]]:
    """The shortest interval that covers the dates in few enough periods, and the days that bound those periods."""
    fitting = (name for name, step in _INTERVALS.items() if _add_step(first, step * (_MAX_PERIODS - 1)) > last)
    interval = next(fitting, "decade")
    first_days = {
        "day": first,
        "week": first - timedelta(days=first.weekday()),
        "month": first.replace(day=1),
        "quarter": date(first.year, first.month - (first.month - 1) % 3, 1),
    }
    days = [first_days.get(interval, date(first.year, 1, 1))]
    while days[-1] <= last:
        days.append(_add_step(days[-1], _INTERVALS[interval]))
    return interval, days


def _add_step(day: date, step: relativedelta) -> date:
    try:
        return day + step
    except (OverflowError, ValueError):
        return date.max - timedelta(days=1)


def _period_number(starts: list[datetime], low: int, high: int) -> Case | Value:
    """The number of a post's period, by binary search in SQL. On SQLite, Trunc would call Python for every row."""
    if high - low == 1:
        return Value(low)
    middle = (low + high) // 2
    earlier = When(created_at__lt=starts[middle], then=_period_number(starts, low, middle))
    return Case(earlier, default=_period_number(starts, middle, high))
