"""The orders. Each ends in a unique key, so that pages neither repeat nor skip a post."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from django.db.models import Q

from postsfilter.models import Post


@dataclass(frozen=True)
class Order:
    name: str
    label: str
    keys: tuple[str, ...]
    descending: bool

    @property
    def order_by(self) -> list[str]:
        return ["-" * self.descending + key for key in self.keys]

    def position(self, post: Post) -> list[Any]:
        return [reduce(getattr, key.split("__"), post) for key in self.keys]

    def after(self, position: Sequence[Any]) -> Q:
        """The posts that follow that position."""
        beyond = "lt" if self.descending else "gt"
        *leading, (last_key, last_value) = zip(self.keys, position, strict=True)
        test = Q(**{f"{last_key}__{beyond}": last_value})
        for key, value in reversed(leading):
            # The first half is what lets the database seek in an index.
            test = Q(**{f"{key}__{beyond}e": value}) & (Q(**{f"{key}__{beyond}": value}) | test)
        return test


_BY_TOPIC = ("topic__created_at", "topic_id", "number")

ORDERS = {
    order.name: order
    for order in (
        Order("latest", "newest first", ("created_at", "id"), descending=True),
        Order("oldest", "oldest first", ("created_at", "id"), descending=False),
        Order("latest_topic", "newest topic first", _BY_TOPIC, descending=True),
        Order("oldest_topic", "oldest topic first", _BY_TOPIC, descending=False),
        Order("likes", "most liked first", ("like_count", "created_at", "id"), descending=True),
        Order("updated", "last edited first", ("updated_at", "id"), descending=True),
    )
}
