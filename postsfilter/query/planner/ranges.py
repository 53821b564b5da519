"""Terms on dates and likes, merged into one range per column. Given two lower bounds, a database may use the wider."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Q

from postsfilter.extensions.conditions import InRange
from postsfilter.extensions.orders import Order
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.query.compiler import Literal, Resolved, conjuncts
from postsfilter.query.related import Related

# For a post column, the topic columns that hold its highest and its lowest value among the topic's posts.
_TOPIC_BOUNDS = {
    "created_at": ("last_activity_at", "first_activity_at"),
    "updated_at": ("last_edit_at", None),
    "like_count": ("most_likes", None),
}
_LOWEST = {"created_at": datetime(1, 1, 2, tzinfo=UTC), "id": -MAX_INTEGER}
_HIGHEST = {"created_at": datetime(9999, 12, 30, tzinfo=UTC), "id": MAX_INTEGER}

# A value for each of an order's keys. None is the start or the end of the order.
Position = list[Any] | None


class Range(NamedTuple):
    """Inclusive bounds on a column, within which every match lies. None is unbounded."""

    low: Any = None
    high: Any = None

    def as_q(self, low_column: str | None, high_column: str | None) -> Q:
        ends = ((low_column, "gte", self.low), (high_column, "lte", self.high))
        return Q(*((f"{column}__{lookup}", end) for column, lookup, end in ends if column and end is not None))

    def narrow(self, order: Order, after: Position, up_to: Position) -> tuple[Position, Position]:
        """Tighten two positions to this range, which is one of the order's first key."""
        below = None if self.low is None else [self.low, *(_LOWEST[key] for key in order.keys[1:])]
        above = None if self.high is None else [self.high, *(_HIGHEST[key] for key in order.keys[1:])]
        if order.descending:
            return _tightest(min, after, above), _tightest(max, up_to, below)
        return _tightest(max, after, below), _tightest(min, up_to, above)


def column_ranges(parts: Iterable[Resolved]) -> dict[str, Range]:
    ranges: dict[str, Range] = {}
    for part in parts:
        if isinstance(part, Literal) and isinstance(condition := part.condition, InRange):
            # Negated, a range with one end points the other way, and one with two ends is no longer a range.
            low, high = (condition.high, condition.low) if part.negated else (condition.low, condition.high)
            if not part.negated or None in (low, high):
                known = ranges.get(condition.column, Range())
                ranges[condition.column] = Range(_tightest(max, known.low, low), _tightest(min, known.high, high))
    return ranges


def topic_bounds_filter(parts: Sequence[Resolved]) -> Q:
    """The topics whose bounds allow a post within every range of the parts, and of a required term about its topic."""
    tests = [bounds.as_q(*_TOPIC_BOUNDS[column]) for column, bounds in column_ranges(parts).items()]
    for condition in (part.condition for part in parts if isinstance(part, Literal) and not part.negated):
        if isinstance(condition, Related) and condition.column == "topic_id":
            tests.append(topic_bounds_filter(conjuncts(condition.tree)))
    return Q(*filter(None, tests))


def _tightest(min_or_max: Any, *bounds: Any) -> Any:
    return min_or_max([bound for bound in bounds if bound is not None], default=None)
