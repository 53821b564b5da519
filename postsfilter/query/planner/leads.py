"""The terms whose posts an index can list, and which of them has the fewest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Q

from postsfilter.db.compiled import CompiledStatement
from postsfilter.extensions.conditions import HasText, Indexed, InRange, OnColumn, TopicHasText
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.query.planner.ranges import ranges
from postsfilter.query.planner.reading import topic_tests
from postsfilter.query.planner.search import Search
from postsfilter.text import search as text

_POSTS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("id"))
_TOPICS = CompiledStatement(lambda: Topic.objects.values_list("reply_count"))


@dataclass(frozen=True)
class IndexLead:
    name: str
    candidates: Q
    weight = 1

    def size(self, most: int) -> int:
        return _POSTS.count(self.candidates, most=most)


@dataclass(frozen=True)
class IdsLead(IndexLead):
    """Posts or topics that the query names."""


@dataclass(frozen=True)
class StretchLead(IndexLead):
    """All that is left of the order."""


@dataclass(frozen=True)
class TextLead:
    terms: text.Terms
    name, weight = "the text index", thresholds.TEXT_WEIGHT

    @property
    def candidates(self) -> Q:
        return text.candidates(self.terms)

    def size(self, most: int) -> int:
        return text.estimate(self.terms, most)


@dataclass(frozen=True)
class MentionsLead:
    mentions: Mentions
    weight = thresholds.TEXT_WEIGHT

    def size(self, most: int) -> int:
        return self.mentions.matches


@dataclass(frozen=True)
class TopicsLead:
    search: Search
    name, weight = "the matching topics", thresholds.TOPICS_WEIGHT

    def size(self, most: int) -> int:
        tests, limit = topic_tests(self.search), most // thresholds.POSTS_PER_TOPIC + 1
        if self.search.wanted:
            return _TOPICS.count(*tests, most=limit) * thresholds.POSTS_PER_TOPIC
        # A count reads long topics to their end.
        rows = _TOPICS.rows(*tests, limit=limit)
        return most if len(rows) == limit else sum(replies + 1 for (replies,) in rows)


Lead = IndexLead | TextLead | MentionsLead | TopicsLead


def leads(search: Search) -> Iterator[Lead]:
    """Those that are cheap to size come first."""
    required = search.required
    if terms := tuple(condition.phrases for condition in required if isinstance(condition, HasText)):
        yield TextLead(terms)
    if search.topic_parts:
        yield TopicsLead(search)
    for condition in required:
        if isinstance(condition, TopicHasText):
            yield MentionsLead(search.mentions_of(condition))
        elif isinstance(condition, Indexed):
            yield IndexLead(condition.label or condition.rows.model._meta.db_table, condition.candidates())
        elif isinstance(condition, OnColumn) and not isinstance(condition, InRange):
            kind = IdsLead if condition.column in ("id", "topic_id") else IndexLead
            yield kind(f"the index on {condition.column}", condition.test)
    for column, found in ranges(search.parts).items():
        # For a page, the first key's range is part of the stretch.
        if column != search.order.keys[0] or not search.wanted:
            yield IndexLead(f"the index on {column}", found.test(column, column))
    if search.up_to and not search.order.is_by_topic:
        yield StretchLead("the rest of the order", search.stretch)
    if search.topic_hints and not search.topic_parts:
        yield TopicsLead(search)


def is_sized_at_once(lead: Lead) -> bool:
    """For less than a window costs. A prefix is not: the index merges the posts of all its words."""
    if isinstance(lead, TextLead):
        return not any(phrase.is_prefix for phrases in lead.terms for phrase in phrases)
    return isinstance(lead, IdsLead)


def narrowest(choices: Iterable[Lead], most: int, is_weighed: bool = False) -> Lead | None:
    """Each is counted only as far as the best before it."""
    best = None
    for lead in choices:
        weight = lead.weight if is_weighed else 1
        if (size := int(weight * lead.size(int(most / weight) + 1))) < most:
            best, most = lead, size
    return best
