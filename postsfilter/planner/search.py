"""What is being looked for, and the one way that a planned post is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Greatest

from postsfilter.compiler import Junction, Literal, Resolved, compile_tree, height, literals
from postsfilter.conditions import HasText, OnColumn, OnPost, TopicHasText
from postsfilter.guardian import Guardian
from postsfilter.models import Post, Topic
from postsfilter.orders import Order
from postsfilter.planner import forms, thresholds
from postsfilter.sql import among, row_by_row


class Step(NamedTuple):
    rule: str
    detail: str


@dataclass(frozen=True)
class Search:
    """A rule only proposes candidates. `check` holds each to the guardian and to every part, so none can widen."""

    guardian: Guardian
    # A match passes them all.
    parts: tuple[Resolved, ...]
    order: Order
    scope: QuerySet[Post] | None = None
    after: Sequence[Any] | None = None
    up_to: Sequence[Any] | None = None
    wanted: int = 0
    with_bodies: bool = True
    steps: list[Step] = field(default_factory=list)

    def note(self, rule: str, detail: str) -> None:
        self.steps.append(Step(rule, detail))

    @property
    def is_plannable(self) -> bool:
        """A scope is the caller's own narrowing, and a huge query would pass SQLite's limits in these forms."""
        conditions = [literal.condition for part in self.parts for literal in literals(part)]
        phrases = sum(len(each.phrases) for each in conditions if isinstance(each, HasText | TopicHasText))
        return (
            self.scope is None
            and len(conditions) <= thresholds.MOST_TERMS
            and phrases <= thresholds.MOST_PHRASES
            and max(map(height, self.parts), default=0) <= thresholds.MOST_LEVELS
        )

    @property
    def stretch(self) -> Q:
        """The part of the order that is left to search."""
        after = self.order.after(self.after) if self.after else Q()
        return after & self.order.up_to(self.up_to) if self.up_to else after

    @property
    def topic_parts(self) -> list[Resolved]:
        return list(filter(forms.is_about_topics, self.parts))

    def on_column(self, column: str) -> list[Literal]:
        return [
            part
            for part in self.parts
            if isinstance(part, Literal) and isinstance(part.condition, OnColumn) and part.condition.column == column
        ]

    def column_test(self, column: str) -> Q:
        return Q(*(forms.as_probe(part, Q()) for part in self.on_column(column)))

    def plain(self) -> QuerySet[Post]:
        return self.guardian.posts(self.scope).filter(compile_tree(Junction(True, self.parts)), self.stretch)

    def loaded(self, posts: QuerySet[Post]) -> QuerySet[Post]:
        posts = posts.select_related("topic")
        return posts if self.with_bodies else posts.defer("raw", "cooked")

    def matching(self, candidates: Q) -> QuerySet[Post]:
        probes = [forms.as_probe(part, candidates) for part in sorted(self.parts, key=forms.cost)]
        cheap = sum(forms.is_about(part, OnPost) for part in self.parts)
        return self.guardian.posts_among(candidates, Q(*probes[:cheap]), Q(*probes[cheap:]))

    def check(self, candidates: Q, wanted: int, is_walk: bool = False) -> list[Post]:
        """The first matches among the candidates. A walk follows the order's index, and stops when it has enough."""
        order_by = self.order.order_by if is_walk else self._sorted()
        return list(self.loaded(self.matching(candidates)).order_by(*order_by)[:wanted])

    def first_of(self, candidates: Q, wanted: int) -> list[Post]:
        """Sort the candidates' ids, which is cheap, and check only as many as it takes."""
        own_columns = [forms.as_probe(part, Q()) for part in self.parts if forms.is_about(part, OnPost)]
        posts = Post.objects.filter(candidates, row_by_row(self.stretch, *own_columns), deleted=False)
        ids = list(posts.order_by(*self._sorted()).values_list("id", flat=True))
        found: list[Post] = []
        start, size = 0, wanted + wanted // 4 + 1
        while start < len(ids) and len(found) < wanted:
            found += self.check(among("id", ids[start : start + size]), wanted - len(found))
            start, size = start + size, min(size * 4, thresholds.LARGEST_BATCH)
        return found

    def topics(self) -> QuerySet[Topic]:
        """The visible topics that pass the parts about topics, and whose bounds allow a match."""
        hints = [
            part.condition.topic_hint
            for part in self.parts
            if isinstance(part, Literal) and isinstance(part.condition, OnColumn) and not part.negated
        ]
        order = self.order
        reaches, passes = ("lte", "gte") if order.descending else ("gte", "lte")
        if self.after and order.topic_end:
            hints.append(Q((f"{order.topic_end}__{reaches}", self.after[0])))
        if self.up_to:
            hints.append(Q((f"{order.topic_start}__{passes}", self.up_to[0])))
        return self.guardian.topics_among(Q(*map(forms.as_topics, self.topic_parts), *hints))

    def _sorted(self) -> list[Any]:
        """The order, written so that no index can give it: a walk back to dormant posts passes most of the table."""
        first = Greatest(self.order.keys[0], self.order.keys[0])
        return [first.desc() if self.order.descending else first.asc(), *self.order.order_by[1:]]
