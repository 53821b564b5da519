"""Conditions: what a filter returns for a term, once the term's names are resolved.

Every condition is true or false for each post, never NULL, and none repeats a row. That lets the compiler negate
and combine them freely. A condition's class tells the planner which tables and indexes can answer it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from django.db.models import Count, Exists, Manager, OuterRef, Q, QuerySet

from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import InSubquery, in_ids, or_all, row_by_row
from postsfilter.models import Post, Topic, TopicTag
from postsfilter.text.analyser import Keyword, Phrase
from postsfilter.text.search import TextMatches
from postsfilter.text.substrings import Contains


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
    """A test of one post column, which is the first column of an index."""

    column: str


@dataclass(frozen=True)
class ByOneAuthor(OnColumn):
    """A test for a single author, whose posts an index lists by date."""


@dataclass(frozen=True)
class InRange(OnColumn):
    """A test that passes the values from `low` to `high` and no others. It may exclude an end; None is unbounded."""

    low: Any
    high: Any


@dataclass(frozen=True, eq=False)
class CloseInMeaning(OnColumn):
    """The post is one of those that were found to be close to a text, or to another post."""

    # By id, for each of those posts.
    closeness: Mapping[int, float]
    # Returns the closeness of any posts that have a vector.
    measure: Callable[[list[int]], Mapping[int, float]]
    # The posts whose meaning was searched for.
    source_ids: tuple[int, ...] = ()
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Indexed(Condition):
    """The post has a row among `rows`: one whose `column` equals the post's `post_column`.

    Where the rows are few, the planner starts from them. So an index should find them, and another cover `column`.
    """

    rows: QuerySet[Any]
    column: str = "post_id"
    post_column: str = "id"
    # What `--explain` calls the rows. The default is the name of their table.
    label: str = ""
    # A warning for whoever runs the query, if the data that is tested is incomplete.
    caveat: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.rows, QuerySet | Manager):
            raise TypeError(f"Indexed takes a queryset, not {type(self.rows).__name__}. For ids, return Q(pk__in=ids).")
        if self.post_column not in ("id", "topic_id", "author_id"):
            raise ValueError(f"post_column must be id, topic_id or author_id, not {self.post_column!r}.")

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        return Q(exists(self.rows.filter(**{self.column: OuterRef(self.post_column)})))

    def candidates(self) -> Q:
        """The same posts as `as_q`, written so that the database goes from the rows to the posts."""
        return Q(InSubquery(self.rows.values(self.column), self.post_column))


@dataclass(frozen=True)
class OnTopic(Condition):
    """A test of the post's topic."""

    test: Q
    # As for `Indexed`.
    caveat: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        _replace_iterators(self.test)

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        return Q(exists(Topic.objects.filter(self.test, pk=OuterRef("topic_id"))))


@dataclass(frozen=True)
class OnTopicColumns(OnTopic):
    """A test of the topic's own columns against constants, which the planner can make through a plain join."""


@dataclass(frozen=True)
class InOneCategory(OnTopicColumns):
    """A test for a single category, whose topics an index lists by their last activity."""


@dataclass(frozen=True)
class TopicStarted(OnTopicColumns):
    """A test of whether the topic was started before this moment, or since."""

    moment: datetime


@dataclass(frozen=True)
class Isolated(Condition):
    """An arbitrary `Q` on Post. It runs in a subquery, so it cannot repeat rows, be NULL, or vanish when empty."""

    test: Q

    def __post_init__(self) -> None:
        _replace_iterators(self.test)

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        return Q(exists(Post.objects.filter(self.test, pk=OuterRef("pk"))))


@dataclass(frozen=True)
class Tagged(Condition):
    """The topic has a tag that passes `any_of`, or every tag of one of the sets in `all_of`."""

    any_of: Q
    all_of: tuple[frozenset[int], ...] = ()

    def as_q(self, exists: type[Exists] = Exists) -> Q:
        return or_all([Q(exists(links.filter(topic_id=OuterRef("topic_id")))) for links in self._topic_tags()])

    def as_topic_q(self, is_negated: bool) -> Q:
        """The condition as a test of topics. The caller negates it, and PostgreSQL is slow at NOT IN."""
        if is_negated and forum_connection().vendor == "postgresql":
            return or_all([Q(Exists(links.filter(topic_id=OuterRef("pk")))) for links in self._topic_tags()])
        return or_all([Q(pk__in=links.values("topic_id")) for links in self._topic_tags()])

    def _topic_tags(self) -> list[QuerySet[Any, Any]]:
        links = TopicTag.objects
        with_every_tag = [
            links.filter(in_ids("tag_id", ids)).values("topic_id").annotate(found=Count("*")).filter(found=len(ids))
            for ids in self.all_of
        ]
        return [links.filter(self.any_of), *with_every_tag]


@dataclass(frozen=True)
class HasText(Condition):
    """The post holds one of the phrases."""

    phrases: tuple[Phrase, ...]
    # What `order:relevance` ranks by.
    keywords: tuple[Keyword, ...] = field(default=(), kw_only=True)

    def as_q(self) -> Q:
        return Q(TextMatches(self.phrases))


@dataclass(frozen=True)
class HasCharacters(Condition):
    """The post's Markdown or, for a first post, its topic's title holds one of the texts, case aside."""

    texts: tuple[str, ...]
    # Every match holds one of these, so the keyword index can list candidates. Without any, it cannot.
    phrases: tuple[Phrase, ...] = ()
    # As for `HasText`.
    keywords: tuple[Keyword, ...] = field(default=(), kw_only=True)

    def as_q(self, is_probe: bool = False) -> Q:
        in_title = Topic.objects.filter(self._in_column("title"), pk=OuterRef("topic_id"))
        test = self._in_column("raw") | Q(row_by_row(Q(number=1), Q(Exists(in_title))))
        return Q(TextMatches(self.phrases, is_probe)) & test if self.phrases else test

    def _in_column(self, column: str) -> Q:
        return or_all([Q(Contains(column, text)) for text in self.texts])


@dataclass(frozen=True)
class TopicHasText(Condition):
    """Some post of the same topic passes `post_rule`, so that the actor may see it, and holds one of the phrases."""

    phrases: tuple[Phrase, ...]
    post_rule: Q
    # As for `HasText`.
    keywords: tuple[Keyword, ...] = field(default=(), kw_only=True)
    # Topics that match too, though the index cannot tell.
    other_topic_ids: frozenset[int] = field(default=frozenset(), kw_only=True)

    def as_q(self) -> Q:
        return self._in_index() | in_ids("topic_id", self.other_topic_ids) if self.other_topic_ids else self._in_index()

    def _in_index(self) -> Q:
        matches = Post.objects.filter(self.post_rule, TextMatches(self.phrases))
        # SQLite would search the text again for each post; PostgreSQL runs NOT IN far slower than NOT EXISTS.
        if forum_connection().vendor == "sqlite":
            return Q(topic_id__in=matches.values("topic_id"))
        return Q(Exists(matches.filter(topic_id=OuterRef("topic_id"))))


@dataclass(frozen=True)
class Relation:
    """Which other posts a term's query is about: those that share this column with the post, and pass `among`."""

    column: Literal["topic_id", "author_id"]
    among: Q = field(default_factory=Q)
    # Whether a post that does not match the query can still change the answer, by coming later.
    depends_on_later_posts: bool = False
    # If given, only the last of a topic's posts that pass this can be in `among`, so the planner tests no other.
    last_of: Q | None = None


def _replace_iterators(test: object) -> None:
    """Turn values such as `id__in=map(…)` into lists. Otherwise the first query to use one would empty it."""
    children: list[Any] = test.children if isinstance(test, Q) else []
    for position, child in enumerate(children):
        if isinstance(child, tuple) and isinstance(child[1], Iterator):
            children[position] = (child[0], list(child[1]))
        else:
            _replace_iterators(child)
