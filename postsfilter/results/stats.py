"""What a query's posts add up to: when they were written, where, and by whom."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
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

TOP = 10
_MOST_PERIODS = 62

_STEPS = {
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


def compute_stats(found: PostsFilter) -> Stats:
    span = _span(found)
    if span is None:
        return Stats(0, "day", [], [], [], [])
    interval, days = _edges(*(end.astimezone(found.timezone).date() for end in span))
    period = _period_number([_first_instant(day, found.timezone) for day in days], 0, len(days) - 1)
    tallies = count_groups(found.search(), period, TOP)
    return Stats(
        count=sum(tallies.periods.values()),
        interval=interval,
        over_time=_periods(found, days, tallies.periods),
        categories=_categories(found, tallies.categories),
        tags=[
            Facet(tag_id, name, count, _narrowed(found, term("tag", name), count))
            for tag_id, name, count in _top_named(tallies.tags, found.guardian.shown_tags())
        ],
        authors=[
            Facet(member_id, name, count, _narrowed(found, by_author(name), count))
            for member_id, name, count in _top_named(tallies.authors, found.guardian.members())
        ],
    )


def by_author(username: str) -> Query:
    """The language takes one leading @ off a name, so a name that begins with one needs a second."""
    return term("username", f"@{username}" if username.startswith("@") else username)


def _span(found: PostsFilter) -> tuple[datetime, datetime] | None:
    """When the first and the last were written. Two pages of one post are far cheaper than a pass over all."""
    if found.errors or found.limit is not None or found.offset:
        ends = found.search().aggregate(first=Min("created_at"), last=Max("created_at"))
        return ends["first"] and (ends["first"], ends["last"])
    times = []
    for order in ("oldest", "latest"):
        if not (posts := found.copy_with(order=order).page(1, with_bodies=False).posts):
            return None
        times.append(posts[0].created_at)
    return min(times), max(times)


def _top(counts: dict[int, int], allowed: Iterable[int]) -> list[tuple[int, int]]:
    return sorted(((key, counts[key]) for key in allowed if key in counts), key=lambda row: (-row[1], row[0]))[:TOP]


def _top_named(counts: dict[int, int], visible: QuerySet[Any]) -> list[tuple[int, str, int]]:
    names = dict(visible.filter(in_ids("id", counts)).values_list("id", visible.model.NAME_FIELD))
    return [(key, names[key], count) for key, count in _top(counts, names)]


def _categories(found: PostsFilter, counts: dict[int, int]) -> list[Facet]:
    tree, facets = found.guardian.categories(), []
    for category_id, count in _top(counts, (row.id for row in tree.by_id.values() if not row.deleted)):
        row = tree.by_id[category_id]
        has_children = len(tree.with_descendants([category_id])) > 1
        narrowing = term("category", tree.reference(row), exact=has_children)
        facets.append(Facet(category_id, tree.full_name(row), count, _narrowed(found, narrowing, count)))
    return facets


def _narrowed(found: PostsFilter, narrowing: Query, count: int) -> str:
    if narrowing.problems:
        return str(found.query)
    new = conjuncts(narrowing.root)
    kept = [part for part in conjuncts(found.query.root) if part not in new and not _is_implied(part, new, found)]
    # Under a limit, the entry's posts are the first of those that the narrower query matches.
    limit = Query() if found.limit is None else term("max_results", count) if count else Query(NOTHING)
    directives = tuple(each for each in found.query.directives if each.key != "max_results")
    return str(Query(conjoin(kept), directives) & narrowing & limit)


def _is_implied(part: Node, new: tuple[Node, ...], found: PostsFilter) -> bool:
    """Whether a term says nothing beside the new ones, so that clicks on the chart and the facets do not pile up."""
    if not isinstance(part, Term):
        return False
    if part.key in ("category", "categories"):
        # A facet names one category that has matches, so every category term of the query includes it.
        return any(isinstance(each, Term) and each.key == "category" for each in new)
    if part.key not in ("after", "before") or len(part.values) != 1:
        return False
    bounds = [each for each in (part, *new) if isinstance(each, Term) and each.key == part.key]
    old, *others = (parse_date(each.values[0].text, found.now, found.timezone) for each in bounds)
    return any(old <= other if part.key == "after" else old >= other for other in others)


def _periods(found: PostsFilter, days: list[date], counts: dict[int, int]) -> list[Period]:
    return [
        Period(
            start,
            counts.get(number, 0),
            _narrowed(found, term("after", start) & term("before", end), counts.get(number, 0)),
        )
        for number, (start, end) in enumerate(pairwise(days))
    ]


def _edges(first: date, last: date) -> tuple[str, list[date]]:
    """The shortest interval that covers the days in few enough periods, and the days that bound those."""
    interval = next((name for name, step in _STEPS.items() if _fits(first, last, step)), "decade")
    days = [
        {
            "day": first,
            "week": first - timedelta(days=first.weekday()),
            "month": first.replace(day=1),
            "quarter": date(first.year, first.month - (first.month - 1) % 3, 1),
        }.get(interval, date(first.year, 1, 1))
    ]
    while days[-1] <= last:
        days.append(_later(days[-1], _STEPS[interval]))
    return interval, days


def _fits(first: date, last: date, step: relativedelta) -> bool:
    return _later(first, step * (_MOST_PERIODS - 1)) > last


def _later(day: date, step: relativedelta) -> date:
    try:
        return day + step
    except (OverflowError, ValueError):
        return date.max - timedelta(days=1)


def _first_instant(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)


def _period_number(edges: list[datetime], low: int, high: int) -> Case | Value:
    """A binary search in SQL. Django's Trunc would call into Python for every row on SQLite."""
    if high - low == 1:
        return Value(low)
    middle = (low + high) // 2
    earlier = When(created_at__lt=edges[middle], then=_period_number(edges, low, middle))
    return Case(earlier, default=_period_number(edges, middle, high))
