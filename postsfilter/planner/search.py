"""What is being looked for, and the one way that a planned post is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Greatest

from postsfilter.compiler import Junction, Literal, Resolved, compile_tree, height, literals
from postsfilter.conditions import Condition, HasText, OnPost, OnTopicColumns, TopicHasText
from postsfilter.guardian import Guardian
from postsfilter.models import Post, Topic
from postsfilter.orders import Order
from postsfilter.planner import forms, ranges, thresholds
from postsfilter.planner.mentions import Mentions
from postsfilter.sql import RowByRow, SeldomTrue, among, row_by_row
from postsfilter.text.analyser import Phrase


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
    after: ranges.Position = None
    up_to: ranges.Position = None
    wanted: int = 0
    with_bodies: bool = True
    # Into how many searches the first has been split.
    branches: int = 1
    # These two are shared by all the searches that one page needs.
    steps: list[Step] = field(default_factory=list)
    _mentions: dict[tuple[Phrase, ...], Mentions] = field(default_factory=dict)

    def note(self, rule: str, detail: str) -> None:
        self.steps.append(Step(rule, detail))

    @property
    def is_plannable(self) -> bool:
        """A scope is the caller's own narrowing, and a huge query would pass SQLite's limits in these forms."""
        conditions = self.conditions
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

    @property
    def is_about_topics(self) -> bool:
        return all(map(forms.is_about_topics, self.parts))

    @property
    def topic_hints(self) -> Q:
        return ranges.topic_hints(ranges.ranges(self.parts))

    @property
    def conditions(self) -> list[Condition]:
        return [literal.condition for part in self.parts for literal in literals(part)]

    def within_range(self) -> "Search":
        """A range of the order's first key only says where in the order to begin and end."""
        found = ranges.ranges(self.parts).get(self.order.keys[0], ranges.Range())
        after, up_to = found.narrowing(self.order, self.after, self.up_to)
        return replace(self, after=after, up_to=up_to)

    def mentions_of(self, condition: TopicHasText) -> Mentions:
        if condition.phrases not in self._mentions:
            self._mentions[condition.phrases] = Mentions(condition, self.note)
        return self._mentions[condition.phrases]

    def with_listed_mentions(self) -> "Search":
        """A `topic_keywords` whose topics are all known is from then on a term about topics."""
        return replace(self, parts=tuple(self._with_ids(part, lambda found: found.is_listed) for part in self.parts))

    def plain(self) -> QuerySet[Post]:
        return self.guardian.posts(self.scope).filter(compile_tree(Junction(True, self.parts)), self.stretch)

    def loaded(self, posts: QuerySet[Post]) -> QuerySet[Post]:
        posts = posts.select_related("topic")
        return posts if self.with_bodies else posts.defer("raw", "cooked")

    def matching(self, candidates: Q, is_walk: bool = False) -> QuerySet[Post]:
        def look(mentions: Mentions) -> bool:
            if not mentions.is_listed:
                posts = Post.objects.filter(candidates, deleted=False)
                tests = row_by_row(*map(forms.as_topics, self.topic_parts))
                mentions.look_at(Topic.objects.filter(tests, pk__in=posts.values("topic_id")))
            return True

        parts = sorted((self._with_ids(part, look) for part in self.parts), key=forms.cost)
        probes, cheap = list(map(forms.as_probe, parts)), sum(forms.is_about(part, OnPost) for part in parts)
        return self.guardian.posts_among(
            candidates, Q(*probes[:cheap]), Q(*probes[cheap:]), RowByRow if is_walk else SeldomTrue
        )

    def check(self, candidates: Q, wanted: int, is_walk: bool = False) -> list[Post]:
        """The first matches among the candidates. A walk follows the order's index, and stops when it has enough."""
        order_by = self.order.order_by if is_walk else self._sorted()
        return list(self.loaded(self.matching(candidates, is_walk)).order_by(*order_by)[:wanted])

    def first_of(self, candidates: Q, wanted: int, are_in_topics: bool = False) -> list[Post]:
        """Sort the candidates' ids, which is cheap, and check only as many as it takes."""
        own_columns = [forms.as_probe(part) for part in self.parts if forms.is_about(part, OnPost)]
        posts = Post.objects.filter(candidates, row_by_row(self.stretch, *own_columns), deleted=False)
        size, found = with_spares(wanted), list[Post]()
        is_sifted = len(own_columns) + len(self.topic_parts) == len(self.parts) and are_in_topics
        likely = size * 2 if is_sifted else thresholds.LARGEST_BATCH
        ids = _mostly_the_first(posts.order_by(*self._sorted()).values_list("id", flat=True), likely)
        while len(found) < wanted and (batch := list(islice(ids, size))):
            found += self.check(among("id", batch), wanted - len(found))
            size = min(size * 4, thresholds.LARGEST_BATCH)
        return found

    def topics(self) -> QuerySet[Topic]:
        """The visible topics that pass the parts about topics, and whose bounds allow a match."""
        hints, order = [self.topic_hints], self.order
        reaches, passes = ("lte", "gte") if order.descending else ("gte", "lte")
        if self.after and order.topic_end:
            hints.append(Q((f"{order.topic_end}__{reaches}", self.after[0])))
        if self.up_to:
            hints.append(Q((f"{order.topic_start}__{passes}", self.up_to[0])))
        return self.guardian.topics_among(Q(*map(forms.as_topics, self.topic_parts), *hints))

    def _with_ids(self, node: Resolved, is_known: Callable[[Mentions], bool]) -> Resolved:
        if isinstance(node, Junction):
            return Junction(node.is_and, tuple(self._with_ids(part, is_known) for part in node.parts))
        if isinstance(node.condition, TopicHasText) and is_known(mentions := self.mentions_of(node.condition)):
            if node.negated and not mentions.is_listed:
                # Not the opposite: a post written this moment may be in a topic that was not looked at.
                return Literal(OnTopicColumns(among("id", mentions.read - mentions.topic_ids)))
            return Literal(OnTopicColumns(among("id", mentions.topic_ids)), node.negated)
        return node

    def _sorted(self) -> list[Any]:
        """The order, written so that no index can give it: a walk back to dormant posts passes most of the table."""
        first = Greatest(self.order.keys[0], self.order.keys[0])
        return [first.desc() if self.order.descending else first.asc(), *self.order.order_by[1:]]


def with_spares(wanted: int) -> int:
    """A few candidates turn out hidden or deleted."""
    return wanted + wanted // 4 + 1


def _mostly_the_first(ids: QuerySet[Post, int], likely: int) -> Iterator[int]:
    """All the ids, for a reader who seldom needs many: sorting out the first is cheaper."""
    first = list(ids[:likely])
    yield from first
    if len(first) == likely:
        given = set(first)
        yield from (post_id for post_id in ids if post_id not in given)
