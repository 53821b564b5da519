"""`Search`: the query, the actor and the part of the order that a strategy works on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db import connections
from django.db.models import Count, Q, QuerySet
from django.utils.functional import cached_property

from postsfilter.db.compiled import Sql
from postsfilter.db.connection import estimate_rows
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import Condition, HasCharacters, HasText, OnPost, OnTopicColumns, TopicHasText
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.permissions.guardian import Guardian
from postsfilter.permissions.querysets import visible_posts
from postsfilter.query.compiler import Junction, Literal, Resolved, compile_tree, height, literals
from postsfilter.query.planner import predicates, ranges, thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.query.planner.related import RelatedKeys
from postsfilter.query.related import Related, inner_literals
from postsfilter.text.analyser import Phrase


class Step(NamedTuple):
    rule: str
    detail: str


@dataclass
class PlanState:
    """The log for `--explain`, and the caches, that all the searches for one page or count share."""

    steps: list[Step]
    mentions: dict[tuple[Phrase, ...], Mentions] = field(default_factory=dict)
    related: dict[Related, RelatedKeys] = field(default_factory=dict)
    # Keyed by `id(part)`. The value holds on to the part, so that Python cannot reuse the id.
    compiled_parts: dict[int, tuple[Resolved, Sql]] = field(default_factory=dict)

    @cached_property
    def _scale(self) -> float:
        topics = estimate_rows(connections[Topic.objects.db], Topic._meta.db_table)
        return max(topics / thresholds.SCALED_ABOVE_TOPICS, 1)

    @property
    def many_posts(self) -> int:
        return int(thresholds.MANY_POSTS * self._scale)

    @property
    def max_counted_posts(self) -> int:
        return int(thresholds.MAX_COUNTED_POSTS * self._scale)


@dataclass(frozen=True)
class Search:
    guardian: Guardian
    # The query's top-level AND: a match passes every part.
    parts: tuple[Resolved, ...]
    order: Order
    state: PlanState
    scope: QuerySet[Post] | None = None
    # A match comes after the first of these positions in the order, and no later than the second.
    after: ranges.Position = None
    up_to: ranges.Position = None
    # How many posts to load. It is 0 for a count.
    limit: int = 0
    with_bodies: bool = True
    # The number of searches into which ORs have split the original one.
    branches: int = 1

    def log(self, rule: str, detail: str) -> None:
        self.state.steps.append(Step(rule, detail))

    @property
    def conditions(self) -> list[Condition]:
        return [literal.condition for part in self.parts for literal in literals(part)]

    @property
    def required_conditions(self) -> list[Condition]:
        return [part.condition for part in self.parts if isinstance(part, Literal) and not part.negated]

    @property
    def is_plannable(self) -> bool:
        """The planner cannot see into a scope, and its SQL for a huge query would exceed SQLite's limits."""
        conditions = self.conditions + [each.condition for part in self.parts for each in inner_literals(part)]
        trees = [*self.parts, *(condition.tree for condition in conditions if isinstance(condition, Related))]
        phrases = sum(
            len(text.phrases) for text in conditions if isinstance(text, HasText | TopicHasText | HasCharacters)
        )
        return (
            self.scope is None
            and len(conditions) <= thresholds.MAX_TERMS
            and phrases <= thresholds.MAX_PHRASES
            and max(map(height, trees), default=0) <= thresholds.MAX_LEVELS
        )

    @property
    def keyset_range(self) -> Q:
        """The posts between `after` and `up_to`."""
        after = self.order.after(self.after) if self.after else Q()
        return after & self.order.up_to(self.up_to) if self.up_to else after

    @property
    def topic_parts(self) -> list[Resolved]:
        return list(filter(predicates.tests_only_topics, self.parts))

    @property
    def tests_only_topics(self) -> bool:
        return all(map(predicates.tests_only_topics, self.parts))

    @property
    def topic_filter(self) -> Q:
        """The topics that pass the topic parts, and whose bounds allow a post within the ranges and the keyset."""
        bounds = [ranges.topic_bounds_filter(self.parts)]
        end_lookup, start_lookup = ("lte", "gte") if self.order.descending else ("gte", "lte")
        if self.after and self.order.topic_end:
            bounds.append(Q((f"{self.order.topic_end}__{end_lookup}", self.after[0])))
        if self.up_to:
            bounds.append(Q((f"{self.order.topic_start}__{start_lookup}", self.up_to[0])))
        return Q(predicates.topic_filter(self.topic_parts), *bounds)

    def remaining_after(self, posts: list[Post]) -> "Search":
        """The search for the rest of the page. It starts after `posts`, so a concurrent write cannot reorder it."""
        return replace(self, after=self.order.position(posts[-1]), limit=self.limit - len(posts)) if posts else self

    def plain_queryset(self, joins_topics: bool = True) -> QuerySet[Post]:
        self.log("plain", "ran the query as search() does")
        posts = visible_posts(self.guardian.access, self.scope, joins_topics)
        return posts.filter(compile_tree(Junction(True, self.parts)), self.keyset_range)

    def queryset_for_pass(self) -> QuerySet[Post]:
        """`plain_queryset`, for a statement that is run at once and reads every match."""
        search = self._with_few_related_settled()
        or_nodes = [part for part in search.parts if isinstance(part, Junction)]
        if all(predicates.has_only(part, OnPost) or predicates.has_only(part, HasText) for part in or_nodes):
            return search.plain_queryset()
        # PostgreSQL overestimates an OR of subqueries so much that every join seems as cheap as any other.
        return search.plain_queryset(joins_topics=False)

    def _with_few_related_settled(self) -> "Search":
        """Where it expects few candidates, PostgreSQL reads a long topic again for each of its posts."""
        if not self.is_plannable or not any(isinstance(condition, Related) for condition in self.conditions):
            return self
        candidates, bound = self.without_other_posts().plain_queryset().order_by(), self.state.many_posts
        size = candidates.values("topic_id")[:bound].aggregate(
            posts=Count("topic_id"), topics=Count("topic_id", distinct=True)
        )
        # For many, its own join is quicker than a check of each topic.
        if size["posts"] >= bound or size["topics"] >= thresholds.FEW_POSTS:
            return self
        return self.with_related_ids(lambda: Q(pk__in=candidates.values("pk")))

    def without_other_posts(self) -> "Search":
        """A wider search, without the parts that read other posts."""
        own = (part for part in self.parts if not predicates.has_any(part, Related, TopicHasText))
        return replace(self, parts=tuple(own))

    def narrow_keyset(self) -> "Search":
        """Move `after` and `up_to` inwards to the range, if any, that the query sets for the order's first key."""
        first_key_range = ranges.column_ranges(self.parts).get(self.order.keys[0], ranges.Range())
        after, up_to = first_key_range.narrow(self.order, self.after, self.up_to)
        return replace(self, after=after, up_to=up_to)

    def get_mentions(self, condition: TopicHasText) -> Mentions:
        if condition.phrases not in self.state.mentions:
            self.state.mentions[condition.phrases] = Mentions(condition, self.state.many_posts, self.log)
        return self.state.mentions[condition.phrases]

    def get_related(self, condition: Related) -> RelatedKeys:
        if condition not in self.state.related:
            self.state.related[condition] = RelatedKeys(condition, self.log)
        return self.state.related[condition]

    def with_related_ids(self, get_candidates: Callable[[], Q]) -> "Search":
        """Replace each term about other posts by a test of the post's own column, right for these candidates."""

        def rewrite(node: Resolved) -> Resolved:
            if not predicates.has_any(node, Related):
                return node
            if isinstance(node, Junction):
                return Junction(node.is_and, tuple(map(rewrite, node.parts)))
            assert isinstance(node.condition, Related)
            return Literal(self.get_related(node.condition).test_for(get_candidates(), node.negated))

        return replace(self, parts=tuple(map(rewrite, self.parts)))

    def select_topics(self, topic_ids: set[int]) -> set[int]:
        """Leave out the topics that fail a term about their other posts, so that none of their posts is read."""
        for part in self.parts:
            if (
                isinstance(part, Literal)
                and isinstance(part.condition, Related)
                and part.condition.column == "topic_id"
            ):
                topic_ids = self.get_related(part.condition).select(topic_ids, part.negated)
        return topic_ids

    def with_listed(self, condition: Related) -> "Search":
        """Replace a required term about other posts, all of whose topics or authors have been listed."""
        listed = Literal(self.get_related(condition).as_condition())
        return replace(self, parts=tuple(listed if part == Literal(condition) else part for part in self.parts))

    def with_topic_ids(self, is_known: Callable[[Mentions], bool] = lambda mentions: mentions.is_complete) -> "Search":
        """Replace each `topic_keywords` term whose topics are known by a test of the topic's id."""

        def rewrite(node: Resolved) -> Resolved:
            if not predicates.has_any(node, TopicHasText):
                return node
            if isinstance(node, Junction):
                return Junction(node.is_and, tuple(map(rewrite, node.parts)))
            assert isinstance(node.condition, TopicHasText)
            if not is_known(mentions := self.get_mentions(node.condition)):
                return node
            if node.negated and not mentions.is_complete:
                # Not NOT IN: a post written this moment may be in a topic that was never checked.
                return Literal(OnTopicColumns(in_ids("id", mentions.checked_ids - mentions.topic_ids)))
            return Literal(OnTopicColumns(in_ids("id", mentions.topic_ids)), node.negated)

        return replace(self, parts=tuple(map(rewrite, self.parts)))
