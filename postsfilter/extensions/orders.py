"""The orders. Each ends in a unique key, so that pages neither repeat nor skip a post."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from django.db.models import Q

from postsfilter.db.expressions import RowComparison
from postsfilter.models import Post


@dataclass(frozen=True)
class Order:
    name: str
    label: str
    keys: tuple[str, ...]
    descending: bool
    # The topic's columns that the first key of none of its posts comes before, and after.
    topic_start: str
    topic_end: str | None = None

    @property
    def is_by_topic(self) -> bool:
        return self.keys == _BY_TOPIC

    @property
    def order_by(self) -> list[str]:
        return ["-" * self.descending + key for key in self.keys]

    def position(self, post: Post) -> list[Any]:
        return [reduce(getattr, key.split("__"), post) for key in self.keys]

    def after(self, position: Sequence[Any]) -> Q:
        """The posts that follow that position."""
        return self._beyond(position, "<" if self.descending else ">")

    def up_to(self, position: Sequence[Any]) -> Q:
        """The posts at that position or before it."""
        return self._beyond(position, ">=" if self.descending else "<=")

    def _beyond(self, position: Sequence[Any], operator: str) -> Q:
        test = Q(RowComparison(self.keys, operator, position))
        if self.is_by_topic:
            # These keys are of two tables, so no index holds them all.
            test &= Q((f"{self.keys[0]}__{'lte' if '<' in operator else 'gte'}", position[0]))
        return test


_BY_TIME = ("created_at", "id")
_BY_TOPIC = ("topic__created_at", "topic_id", "number")

ORDERS = {
    order.name: order
    for order in (
        Order("latest", "newest first", _BY_TIME, True, "last_activity_at", "first_activity_at"),
        Order("oldest", "oldest first", _BY_TIME, False, "first_activity_at", "last_activity_at"),
        Order("latest_topic", "newest topic first", _BY_TOPIC, True, "created_at", "created_at"),
        Order("oldest_topic", "oldest topic first", _BY_TOPIC, False, "created_at", "created_at"),
        Order("likes", "most liked first", ("like_count", *_BY_TIME), True, "most_likes"),
        Order("updated", "last edited first", ("updated_at", "id"), True, "last_edit_at"),
    )
}
