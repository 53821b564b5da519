"""The terms whose posts an index can list, and which of them has the fewest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet

from postsfilter.compiler import Literal
from postsfilter.conditions import ByGroups, HasText, OnColumn, OnTopicColumns, TopicHasText
from postsfilter.models import Post
from postsfilter.planner import forms, thresholds
from postsfilter.planner.search import Search
from postsfilter.sql import among, row_by_row
from postsfilter.text import search as text

# A negated test of these leaves a range, and of any other column nearly everything.
_RANGES = ("created_at", "updated_at", "like_count")


@dataclass(frozen=True)
class IndexLead:
    name: str
    candidates: Q

    def size(self, most: int) -> int:
        return _bounded_count(Post.objects.filter(self.candidates, deleted=False), most)


@dataclass(frozen=True)
class TextLead:
    terms: text.Terms
    name = "text"

    @property
    def candidates(self) -> Q:
        return text.candidates(self.terms)

    def size(self, most: int) -> int:
        return text.estimate(self.terms, most // thresholds.TEXT_WEIGHT + 1) * thresholds.TEXT_WEIGHT


@dataclass(frozen=True)
class TopicTextLead:
    part: Literal
    condition: TopicHasText

    def size(self, most: int) -> int:
        return TextLead((self.condition.phrases,)).size(most)


@dataclass(frozen=True)
class TopicsLead:
    search: Search

    def size(self, most: int) -> int:
        return _bounded_count(self.search.topics(), most // thresholds.POSTS_PER_TOPIC + 1) * thresholds.POSTS_PER_TOPIC


Lead = IndexLead | TextLead | TopicTextLead | TopicsLead


def leads(search: Search) -> Iterator[Lead]:
    terms = [part for part in search.parts if isinstance(part, Literal)]
    required = [term for term in terms if not term.negated]
    if phrases := tuple(term.condition.phrases for term in required if isinstance(term.condition, HasText)):
        yield TextLead(phrases)
    for term in required:
        if isinstance(term.condition, TopicHasText):
            yield TopicTextLead(term, term.condition)
        elif isinstance(term.condition, ByGroups):
            yield IndexLead("group", forms.by_groups(term.condition))
    columns = (
        term.condition.column
        for term in terms
        if isinstance(term.condition, OnColumn) and (not term.negated or term.condition.column in _RANGES)
    )
    yield from (IndexLead(column, search.column_test(column)) for column in dict.fromkeys(columns))
    if search.topic_parts:
        yield TopicsLead(search)


def narrowest(choices: list[Lead], most: int) -> Lead | None:
    """Each is counted only as far as the best before it."""
    best = None
    for lead in choices:
        if (size := lead.size(most)) < most:
            best, most = lead, size
    return best


def with_topics_listed(search: Search, term: Literal, condition: TopicHasText) -> Search:
    """The rule `mentions`: look `topic_keywords` up once, and go on with the ids of its topics."""
    mentions = Post.objects.filter(text.candidates((condition.phrases,)), row_by_row(condition.post_rule))
    topic_ids = set(mentions.values_list("topic_id", flat=True))
    search.note("mentions", "listed the topics that hold a keyword")
    return replace(search, parts=tuple(_replaced(part, term, topic_ids) for part in search.parts))


def _replaced(node: Any, term: Literal, topic_ids: set[int]) -> Any:
    if node is term:
        return Literal(OnTopicColumns(among("id", topic_ids)), term.negated)
    if isinstance(node, Literal):
        return node
    return replace(node, parts=tuple(_replaced(part, term, topic_ids) for part in node.parts))


def _bounded_count(rows: QuerySet[Any], most: int) -> int:
    return rows[:most].count()
