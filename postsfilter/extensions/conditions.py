"""What a term becomes once its names are resolved.

Every condition is true or false for each post, also when negated, and none repeats a row. That is what
lets the compiler combine them freely.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids, or_all
from postsfilter.models import Membership, Post, Topic, TopicTag
from postsfilter.text.analyser import Phrase
from postsfilter.text.search import TextMatches


class Condition(ABC):
    @abstractmethod
    def as_q(self) -> Q: ...


@dataclass(frozen=True)
class OnPost(Condition):
    """A test of the post's own columns against constants."""

    test: Q

    def as_q(self) -> Q:
        return self.test


@dataclass(frozen=True)
class OnColumn(OnPost):
    """A test of one column, which an index begins with."""

    column: str


@dataclass(frozen=True)
class InRange(OnColumn):
    """The test passes the values between these and no others, though it may leave out an end. None is no end."""

    low: Any
    high: Any


@dataclass(frozen=True)
class OnTopic(Condition):
    """A test of the post's topic."""

    test: Q

    def as_q(self) -> Q:
        return Q(Exists(Topic.objects.filter(self.test, pk=OuterRef("topic_id"))))


@dataclass(frozen=True)
class OnTopicColumns(OnTopic):
    """A test of the topic's own columns against constants, which therefore needs no subquery of its own."""


@dataclass(frozen=True)
class InOneCategory(OnTopicColumns):
    """An index lists the topics of one category by their last activity."""


@dataclass(frozen=True)
class Isolated(Condition):
    """Any `Q` at all. In a subquery of its own, it cannot repeat rows, be NULL, or vanish when empty."""

    test: Q

    def as_q(self) -> Q:
        return Q(Exists(Post.objects.filter(self.test, pk=OuterRef("pk"))))


@dataclass(frozen=True)
class ByGroups(Condition):
    group_ids: frozenset[int]

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        memberships = Membership.objects.filter(in_ids("group_id", self.group_ids))
        return Q(exists(memberships.filter(member_id=OuterRef("author_id"))))


@dataclass(frozen=True)
class Tagged(Condition):
    """The topic has a tag that passes `any_of`, or every tag of one of the sets in `all_of`."""

    any_of: Q
    all_of: tuple[frozenset[int], ...] = ()

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        return or_all([Q(exists(links.filter(topic_id=OuterRef("topic_id")))) for links in self._links()])

    def of_topics(self, is_negated: bool) -> Q:
        if is_negated and forum_connection().vendor == "postgresql":
            return or_all([Q(Exists(links.filter(topic_id=OuterRef("pk")))) for links in self._links()])
        return or_all([Q(pk__in=links.values("topic_id")) for links in self._links()])

    def _links(self) -> list[QuerySet[Any, Any]]:
        links = TopicTag.objects
        complete = [
            links.filter(in_ids("tag_id", ids)).values("topic_id").annotate(found=Count("*")).filter(found=len(ids))
            for ids in self.all_of
        ]
        return [links.filter(self.any_of), *complete]


@dataclass(frozen=True)
class HasText(Condition):
    phrases: tuple[Phrase, ...]

    def as_q(self) -> Q:
        return Q(TextMatches(self.phrases))


@dataclass(frozen=True)
class TopicHasText(Condition):
    """A post of the same topic passes `post_rule` and holds a phrase."""

    phrases: tuple[Phrase, ...]
    post_rule: Q

    def as_q(self) -> Q:
        matches = Post.objects.filter(self.post_rule, TextMatches(self.phrases))
        # SQLite would search the text again for each post; PostgreSQL runs NOT IN far slower than NOT EXISTS.
        if forum_connection().vendor == "sqlite":
            return Q(topic_id__in=matches.values("topic_id"))
        return Q(Exists(matches.filter(topic_id=OuterRef("topic_id"))))
