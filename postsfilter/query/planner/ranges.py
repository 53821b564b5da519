"""Terms on dates and likes, as one range a column: given two bounds on a side, a database may seek to the wider."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Q

from postsfilter.extensions.conditions import InRange
from postsfilter.extensions.orders import Order
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.query.compiler import Literal, Resolved

# The topic's columns that none of its posts exceeds, and falls below.
_TOPIC_BOUNDS = {
    "created_at": ("last_activity_at", "first_activity_at"),
    "updated_at": ("last_edit_at", None),
    "like_count": ("most_likes", None),
}
_EXTREMES = {
    "created_at": (datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)),
    "id": (-MAX_INTEGER, MAX_INTEGER),
}

Position = list[Any] | None


class Range(NamedTuple):
    """Every match lies within it, ends included."""

    low: Any = None
    high: Any = None

    def test(self, low_column: str | None, high_column: str | None) -> Q:
        ends = ((low_column, "gte", self.low), (high_column, "lte", self.high))
        return Q(*((f"{column}__{lookup}", end) for column, lookup, end in ends if column and end is not None))

    def narrowing(self, order: Order, after: Position, up_to: Position) -> tuple[Position, Position]:
        """The stretch of the order that lies within this range of its first key."""
        below, above = (
            None if end is None else [end, *(_EXTREMES[key][side] for key in order.keys[1:])]
            for side, end in enumerate(self)
        )
        if order.descending:
            return _tightest(min, after, above), _tightest(max, up_to, below)
        return _tightest(max, after, below), _tightest(min, up_to, above)


def ranges(parts: Iterable[Resolved]) -> dict[str, Range]:
    found: dict[str, Range] = {}
    for part in parts:
        if isinstance(part, Literal) and isinstance(condition := part.condition, InRange):
            low, high = condition.low, condition.high
            if part.negated and None not in (low, high):
                continue
            low, high = (high, low) if part.negated else (low, high)
            known = found.get(condition.column, Range())
            found[condition.column] = Range(_tightest(max, known.low, low), _tightest(min, known.high, high))
    return found


def topic_hints(by_column: dict[str, Range]) -> Q:
    return Q(*filter(None, (each.test(*_TOPIC_BOUNDS[column]) for column, each in by_column.items())))


def _tightest(choose: Any, *bounds: Any) -> Any:
    given = [bound for bound in bounds if bound is not None]
    return choose(given, default=None)
