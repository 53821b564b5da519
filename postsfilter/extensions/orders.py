"""The sort orders that `order:` names, and how a page continues from a position in one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import reduce
from typing import Any

from django.core.exceptions import FieldDoesNotExist, ImproperlyConfigured
from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import Coalesce

from postsfilter.db.expressions import RowComparison
from postsfilter.models import Post, Topic

_BY_TIME = ("created_at", "id")
_BY_TOPIC = ("topic__created_at", "topic_id", "number")

# A cursor holds one value for each key. It has room for this many, and can carry these types.
_MAX_KEYS = 6
_KEY_TYPES: dict[type, tuple[type, ...]] = {
    models.IntegerField: (int,),
    models.FloatField: (int, float),
    models.BooleanField: (bool,),
    models.DateTimeField: (datetime,),
}


@dataclass(frozen=True, eq=False)
class Order:
    """A sort order of posts. Its keys end in a unique one, so that pages neither repeat nor skip a post."""

    name: str
    label: str
    # Field lookups on Post, as `order_by` takes them. All are sorted in the same direction.
    keys: Sequence[str]
    descending: bool = False
    # For each key that can be NULL, the value by which such a post is sorted.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Topic columns that bound the first sort key of its posts: none sorts before the start, or after the end.
    # Only the built-in orders have them, and the planner's shortcuts for pages depend on them.
    topic_start: str = ""
    topic_end: str = ""
    is_ranked: bool = field(default=False, kw_only=True)

    @property
    def is_plannable(self) -> bool:
        return bool(self.topic_start)

    @property
    def is_by_topic(self) -> bool:
        return self.keys == _BY_TOPIC

    @property
    def order_by(self) -> list[Any]:
        if self.defaults:
            return [key.desc() if self.descending else key.asc() for key in self._expressions()]
        return [f"-{key}" if self.descending else key for key in self.keys]

    @property
    def annotations(self) -> dict[str, Any]:
        """What `position` needs on a post. Read later, a key on another table might have changed since the sort."""
        if self.is_plannable:
            return {}
        return {f"postsfilter_sort_key_{number}": key for number, key in enumerate(self._expressions())}

    def position(self, post: Post) -> list[Any]:
        """The values of the keys, for a post that the planner loaded."""
        return [reduce(getattr, key.split("__"), post) for key in self.annotations or self.keys]

    def after(self, position: Sequence[Any]) -> Q:
        """The posts that follow the position."""
        return self._compare("<" if self.descending else ">", position)

    def up_to(self, position: Sequence[Any]) -> Q:
        """The posts at the position or before it."""
        return self._compare(">=" if self.descending else "<=", position)

    def validate(self) -> None:
        """Raise ImproperlyConfigured unless a query can name this order and cursors can page through it."""
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", self.name):
            raise ImproperlyConfigured(f"{self.name!r} cannot name an order. Use lower-case letters, digits, _ and -.")
        keys = tuple(self.keys)
        if isinstance(self.keys, str) or len(keys) > _MAX_KEYS:
            raise ImproperlyConfigured(f"The keys of the order {self.name!r} must be a list of at most {_MAX_KEYS}.")
        for key in keys:
            model_field, is_nullable = _resolve_key(key)
            types = next((types for kind, types in _KEY_TYPES.items() if isinstance(model_field, kind)), None)
            if types is None:
                raise _bad_key(key, "it is not an integer, float, boolean or datetime field")
            if model_field.model is Topic and model_field.name in Topic.PLANNER_FIELDS:
                raise _bad_key(key, "it is for the planner alone, and can give away whispers and hidden posts")
            if (is_nullable or key in self.defaults) and not isinstance(self.defaults.get(key), types):
                raise _bad_key(key, f"`defaults` must give the {types[-1].__name__} by which to sort a NULL")
        if keys[-1:] != ("id",) and keys[-2:] != ("topic_id", "number"):
            raise ImproperlyConfigured(f"The last key of the order {self.name!r} must be 'id', so that no posts tie.")

    def _expressions(self) -> list[Any]:
        return [
            Coalesce(key, Value(self.defaults[key]), output_field=_resolve_key(key)[0])
            if key in self.defaults
            else F(key)
            for key in self.keys
        ]

    def _compare(self, operator: str, position: Sequence[Any]) -> Q:
        test = Q(RowComparison(self._expressions(), operator, position))
        if self.is_by_topic:
            # These keys span two tables, so no index holds them all. The first alone can use the topics' index.
            lookup = "lte" if "<" in operator else "gte"
            test &= Q((f"{self.keys[0]}__{lookup}", position[0]))
        return test


def _resolve_key(key: str) -> tuple[Any, bool]:
    """The model field that a key names, and whether a post can have NULL for it."""
    if key.startswith("-"):
        raise _bad_key(key, "all keys have one direction, so leave out the minus and pass descending=True")
    model: Any = Post
    is_nullable = False
    for name in key.split("__"):
        if model is None:
            raise _bad_key(key, f"{name!r} follows a field that is not a relation")
        try:
            model_field = model._meta.get_field(name)
        except FieldDoesNotExist as error:
            raise _bad_key(key, str(error)) from None
        if model_field.one_to_many or model_field.many_to_many:
            raise _bad_key(key, f"a post can have several rows in {name!r}, and would be listed once for each")
        is_nullable = is_nullable or model_field.null
        model = model_field.related_model
    if isinstance(model_field, models.ForeignKey) and name == model_field.attname:
        return model_field.target_field, is_nullable
    return model_field, is_nullable


def _bad_key(key: str, reason: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"An order cannot sort by {key!r}: {reason}.")


LATEST = Order("latest", "newest first", _BY_TIME, True, topic_start="last_activity_at", topic_end="first_activity_at")

# `query/ranking/` puts the best matches first. These keys order the rest.
RELEVANCE = replace(LATEST, name="relevance", label="most relevant first", is_ranked=True)

# The built-in orders by columns. `registry.orders` holds these, RELEVANCE and the plugins'.
ORDERS = {
    order.name: order
    for order in (
        LATEST,
        Order("oldest", "oldest first", _BY_TIME, topic_start="first_activity_at", topic_end="last_activity_at"),
        Order("latest_topic", "newest topic first", _BY_TOPIC, True, topic_start="created_at", topic_end="created_at"),
        Order("oldest_topic", "oldest topic first", _BY_TOPIC, topic_start="created_at", topic_end="created_at"),
        Order("likes", "most liked first", ("like_count", *_BY_TIME), True, topic_start="most_likes"),
        Order("updated", "last edited first", ("updated_at", "id"), True, topic_start="last_edit_at"),
    )
}
