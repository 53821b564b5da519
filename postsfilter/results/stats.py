"""Statistics of a query's matches: when they were written, where, and by whom."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from postsfilter.language import term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results import periods
from postsfilter.results.aggregates import count_groups
from postsfilter.results.facets import narrow_query, top_labels

MAX_FACETS = 10
_MAX_PERIODS = 62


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
    span = periods.time_span(posts_filter)
    if span is None:
        return Stats(0, "day", [], [], [], [])
    first, last = (end.astimezone(posts_filter.timezone).date() for end in span)
    interval = periods.shortest_interval(first, last, _MAX_PERIODS)
    days = list(periods.period_boundaries(interval, first, last))
    starts = [periods.start_of_day(day, posts_filter.timezone) for day in days[:-1]]
    counts = count_groups(posts_filter.search_for_pass(), periods.PeriodNumber("created_at", starts), MAX_FACETS)
    return Stats(
        count=sum(counts.periods.values()),
        interval=interval,
        over_time=list(_periods(posts_filter, days, counts.periods)),
        categories=_facets(posts_filter, "category", counts.categories),
        tags=_facets(posts_filter, "tag", counts.tags),
        authors=_facets(posts_filter, "author", counts.authors),
    )


def _facets(posts_filter: PostsFilter, kind: str, counts: dict[int, int]) -> list[Facet]:
    labels, _ = top_labels(posts_filter.guardian, kind, counts, MAX_FACETS)
    return [
        Facet(label.id, label.name, counts[label.id], narrow_query(posts_filter, label.narrowing, counts[label.id]))
        for label in labels
    ]


def _periods(posts_filter: PostsFilter, days: list[date], counts: dict[int, int]) -> Iterator[Period]:
    for number, (start, end) in enumerate(pairwise(days)):
        count = counts.get(number, 0)
        yield Period(start, count, narrow_query(posts_filter, term("after", start) & term("before", end), count))
