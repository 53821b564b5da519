"""Calendar periods, from a day to a decade, and the SQL that finds a post's period."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from dateutil.relativedelta import relativedelta
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Func, IntegerField, Max, Min

from postsfilter.db.internals import SQLCompiler
from postsfilter.query.posts_filter import PostsFilter

INTERVALS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}
_LAST_DAY = date.max - timedelta(days=1)


def time_span(posts_filter: PostsFilter) -> tuple[datetime, datetime] | None:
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


def shortest_interval(first: date, last: date, max_periods: int) -> str:
    """The shortest interval that covers the dates in few enough periods."""
    return next((name for name, step in INTERVALS.items() if _add(first, step * (max_periods - 1)) > last), "decade")


def period_boundaries(interval: str, first: date, last: date) -> Iterator[date]:
    """The first day of each period that covers the dates, and then the day after the last period."""
    first_days = {
        "day": first,
        "week": first - timedelta(days=first.weekday()),
        "month": first.replace(day=1),
        "quarter": date(first.year, first.month - (first.month - 1) % 3, 1),
    }
    day = first_days.get(interval, date(first.year, 1, 1))
    yield day
    while day <= last and day < _LAST_DAY:
        yield (day := _add(day, INTERVALS[interval]))


def _add(day: date, step: relativedelta) -> date:
    try:
        return day + step
    except (OverflowError, ValueError):
        return _LAST_DAY


def start_of_day(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)


class PeriodNumber(Func):
    """The index of the last of `starts` that is not after the time in `column`, or -1 if all of them are.

    It is a binary search in SQL. On SQLite, Trunc would call Python for every row.
    """

    output_field = IntegerField()

    def __init__(self, column: Any, starts: Sequence[datetime]) -> None:
        super().__init__(column)
        self.starts = starts

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        (expression,) = self.get_source_expressions()
        return period_number_sql(compiler.compile(expression)[0], self.starts, connection), ()


def period_number_sql(column: str, starts: Sequence[datetime], connection: BaseDatabaseWrapper) -> str:
    """The times are inlined, because a statement may have only so many parameters."""

    def search(low: int, high: int) -> str:
        if high - low == 1:
            return str(low)
        middle = (low + high) // 2
        start = time_literal(starts[middle], connection)
        return f"CASE WHEN {column} < {start} THEN {search(low, middle)} ELSE {search(middle, high)} END"

    return search(-1, len(starts))


def time_literal(moment: datetime, connection: BaseDatabaseWrapper) -> str:
    return f"'{connection.ops.adapt_datetimefield_value(moment)}'"
