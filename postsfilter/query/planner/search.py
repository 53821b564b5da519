"""What is being looked for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db.models import Q, QuerySet

from postsfilter.db.compiled import Sql
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import Condition, HasText, OnTopicColumns, TopicHasText
from postsfilter.extensions.orders import Order
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.compiler import Junction, Literal, Resolved, compile_tree, height, literals
from postsfilter.query.planner import forms, ranges, thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.text.analyser import Phrase


class Step(NamedTuple):
    rule: str
    detail: str


@dataclass
class Notes:
    """What the searches for one page or count share."""

    steps: list[Step]
    mentions: dict[tuple[Phrase, ...], Mentions] = field(default_factory=dict)
    # By the id of a part, which is kept so that its id stays its own.
    probes: dict[int, tuple[Resolved, Sql]] = field(default_factory=dict)
    rules: tuple[Sql, Sql] | None = None


@dataclass(frozen=True)
class Search:
    guardian: Guardian
    # A match passes them all.
    parts: tuple[Resolved, ...]
    order: Order
    notes: Notes
    scope: QuerySet[Post] | None = None
    after: ranges.Position = None
    up_to: ranges.Position = None
    wanted: int = 0
    with_bodies: bool = True
    # Into how many searches the first has been split.
    branches: int = 1

    def note(self, rule: str, detail: str) -> None:
        self.notes.steps.append(Step(rule, detail))

    @property
    def conditions(self) -> list[Condition]:
        return [literal.condition for part in self.parts for literal in literals(part)]

    @property
    def required(self) -> list[Condition]:
        """Those that hold for every match."""
        return [part.condition for part in self.parts if isinstance(part, Literal) and not part.negated]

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
    def topic_test(self) -> Q:
        """The parts about topics, and that the topic's bounds allow a match."""
        hints, order = [self.topic_hints], self.order
        reaches, passes = ("lte", "gte") if order.descending else ("gte", "lte")
        if self.after and order.topic_end:
            hints.append(Q((f"{order.topic_end}__{reaches}", self.after[0])))
        if self.up_to:
            hints.append(Q((f"{order.topic_start}__{passes}", self.up_to[0])))
        return Q(forms.as_topics(self.topic_parts), *hints)

    def following(self, found: list[Post]) -> "Search":
        """What is left after these. A post that is written or changed meanwhile cannot then come out of turn."""
        return replace(self, after=self.order.position(found[-1]), wanted=self.wanted - len(found)) if found else self

    def plain(self) -> QuerySet[Post]:
        """The rule `plain`."""
        self.note("plain", "ran the query as search() does")
        return self.guardian.posts(self.scope).filter(compile_tree(Junction(True, self.parts)), self.stretch)

    def within_range(self) -> "Search":
        """A range of the order's first key only says where in the order to begin and end."""
        found = ranges.ranges(self.parts).get(self.order.keys[0], ranges.Range())
        after, up_to = found.narrowing(self.order, self.after, self.up_to)
        return replace(self, after=after, up_to=up_to)

    def mentions_of(self, condition: TopicHasText) -> Mentions:
        if condition.phrases not in self.notes.mentions:
            self.notes.mentions[condition.phrases] = Mentions(condition, self.note)
        return self.notes.mentions[condition.phrases]

    def with_mentions(self, is_known: Callable[[Mentions], bool] = lambda found: found.is_listed) -> "Search":
        """A `topic_keywords` whose topics are known becomes a term about topics."""

        def with_ids(node: Resolved) -> Resolved:
            if not any(isinstance(literal.condition, TopicHasText) for literal in literals(node)):
                return node
            if isinstance(node, Junction):
                return Junction(node.is_and, tuple(map(with_ids, node.parts)))
            if not (isinstance(node.condition, TopicHasText) and is_known(found := self.mentions_of(node.condition))):
                return node
            if node.negated and not found.is_listed:
                # Not the opposite: a post written this moment may be in a topic that was not looked at.
                return Literal(OnTopicColumns(in_ids("id", found.read - found.topic_ids)))
            return Literal(OnTopicColumns(in_ids("id", found.topic_ids)), node.negated)

        return replace(self, parts=tuple(map(with_ids, self.parts)))
