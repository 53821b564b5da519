"""Candidate sources: indexes that can list a superset of the matches. The rule `lead` starts from the smallest.

Each source can `estimate` its number of posts, and stops counting at a limit. Its `weight` is the cost of listing one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from django.db.models import Q

from postsfilter.db.compiled import CompiledStatement
from postsfilter.extensions.conditions import HasCharacters, HasText, Indexed, InRange, OnColumn, TopicHasText
from postsfilter.models import Post, Topic
from postsfilter.query.compiler import conjuncts
from postsfilter.query.planner import fetch, ranges, thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.query.planner.search import Search
from postsfilter.query.related import Related
from postsfilter.text import search as text

_POSTS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("id"))
_TOPICS = CompiledStatement(lambda: Topic.objects.values_list("reply_count"))


@dataclass(frozen=True)
class IndexSource:
    name: str
    candidates: Q
    is_by_id: bool = False
    is_keyset_range: bool = False
    weight = 1

    def estimate(self, limit: int) -> int:
        return _POSTS.count(self.candidates, limit=limit)


@dataclass(frozen=True)
class TextSource:
    terms: text.Terms
    name = "the text index"
    weight = thresholds.TEXT_WEIGHT

    @property
    def candidates(self) -> Q:
        return text.candidates(self.terms)

    def estimate(self, limit: int) -> int:
        return text.estimate(self.terms, limit)


@dataclass(frozen=True)
class MentionsSource:
    mentions: Mentions
    weight = thresholds.TEXT_WEIGHT

    def estimate(self, limit: int) -> int:
        return self.mentions.estimated_posts


@dataclass(frozen=True)
class TopicsSource:
    search: Search
    name = "the matching topics"
    weight = thresholds.TOPICS_WEIGHT

    @property
    def candidates(self) -> Q:
        return Q(topic_id__in=self.search.guardian.topics().filter(self.search.topic_filter).values("pk"))

    def estimate(self, limit: int) -> int:
        filters = fetch.topic_filters(self.search)
        max_topics = limit // thresholds.POSTS_PER_TOPIC + 1
        topics, posts = _TOPICS.aggregate("COUNT(*), SUM(reply_count + 1)", *filters, limit=max_topics)
        if topics == max_topics:
            return limit
        # Unlike a count, a page does not read long topics to their end.
        return min(int(posts or 0), topics * thresholds.POSTS_PER_TOPIC) if self.search.limit else int(posts or 0)


CandidateSource = IndexSource | TextSource | MentionsSource | TopicsSource


def find_sources(search: Search) -> Iterator[CandidateSource]:
    """Yield the sources for a search, those that are cheap to estimate first."""
    required = search.required_conditions
    if terms := tuple(each.phrases for each in required if isinstance(each, HasText | HasCharacters) and each.phrases):
        yield TextSource(terms)
    for condition in required:
        if isinstance(condition, OnColumn) and not isinstance(condition, InRange):
            is_by_id = condition.column in ("id", "topic_id")
            yield IndexSource(f"the index on {condition.column}", condition.test, is_by_id)
    if search.topic_parts:
        yield TopicsSource(search)
    for condition in required:
        if isinstance(condition, TopicHasText):
            yield MentionsSource(search.get_mentions(condition))
        elif isinstance(condition, Indexed):
            yield IndexSource(condition.label or condition.rows.model._meta.db_table, condition.candidates())
    for column, bounds in ranges.column_ranges(search.parts).items():
        # For a page, the range of the first key is already part of the keyset range.
        if column != search.order.keys[0] or not search.limit:
            yield IndexSource(f"the index on {column}", bounds.as_q(column, column))
    if search.up_to and not search.order.is_by_topic:
        yield IndexSource("the rest of the order", search.keyset_range, is_keyset_range=True)
    if ranges.topic_bounds_filter(search.parts) and not search.topic_parts:
        yield TopicsSource(search)


def is_cheap_to_estimate(source: CandidateSource) -> bool:
    """Whether the estimate costs less than a window. For a prefix, the text index merges the posts of many words."""
    if isinstance(source, TextSource):
        return not any(phrase.is_prefix for phrases in source.terms for phrase in phrases)
    return isinstance(source, IndexSource) and source.is_by_id


def smallest(sources: Iterable[CandidateSource], limit: int, weighted: bool = False) -> CandidateSource | None:
    """The source with the fewest posts, if that is below `limit`. Each is counted only as far as the best so far."""
    best = None
    for source in sources:
        weight = source.weight if weighted else 1
        if (size := int(weight * source.estimate(int(limit / weight) + 1))) < limit:
            best, limit = source, size
    return best


def list_related(search: Search, limit: int) -> Search | None:
    """List the topics or authors of a required term about other posts, if its own query has under `limit` candidates.

    Return the search with that list in place of the term.
    """
    for condition in search.required_conditions:
        if not isinstance(condition, Related):
            continue
        if not (keys := search.get_related(condition)).is_complete:
            inner = replace(search, parts=tuple(conjuncts(condition.tree)), after=None, up_to=None, limit=0)
            source = smallest(find_sources(inner.with_topic_ids()), limit)
            if source is None or isinstance(source, MentionsSource):
                continue
            keys.list_all(source.candidates)
        return search.with_listed(condition)
    return None
