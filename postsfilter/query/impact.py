"""Which posts may have come to match a query, or ceased to, after some changes or some time. It never misses one
that the change log or the clock accounts for, and may name too many.

Nothing here goes through the guardian, so the result may only be the `scope` of a filter.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from django.db.models import Q, QuerySet

from postsfilter.db.expressions import in_ids, or_all
from postsfilter.extensions import conditions
from postsfilter.models import Event, Post, Topic
from postsfilter.query.compiler import Resolved, literals
from postsfilter.query.related import Related, inner_literals

# These are decided by a post's own row, its topic's, and its topic's first post.
_SELF_CONTAINED = (
    conditions.OnPost,
    conditions.HasText,
    conditions.HasCharacters,
    conditions.Tagged,
    conditions.InOneCategory,
    conditions.TopicStarted,
)


@dataclass(frozen=True)
class Scope:
    """Some posts, and all the posts of some topics and of some authors."""

    post_ids: frozenset[int] = frozenset()
    topic_ids: frozenset[int] = frozenset()
    author_ids: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.post_ids or self.topic_ids or self.author_ids)

    def __or__(self, other: "Scope") -> "Scope":
        return Scope(
            self.post_ids | other.post_ids, self.topic_ids | other.topic_ids, self.author_ids | other.author_ids
        )

    def as_q(self) -> Q:
        columns = {"id": self.post_ids, "topic_id": self.topic_ids, "author_id": self.author_ids}
        tests = [in_ids(column, ids) for column, ids in columns.items() if ids]
        return or_all(tests)

    def posts(self) -> QuerySet[Post]:
        return Post.objects.filter(self.as_q())

    def values_of(self, column: str) -> frozenset[int]:
        return frozenset(self.posts().values_list(column, flat=True).distinct()) - {None}


class Touched:
    """What has changed. `former` is the topics and authors that posts have lost, which the rows no longer show."""

    def __init__(self, scope: Scope, former: Scope) -> None:
        self.scope, self.former = scope, former
        # Many queries ask for the topics or authors of the same changed posts.
        self.values_of = cache(Scope.values_of)


def touched_by(events: Iterable[Event]) -> Touched:
    posts, topics, former_topics, former_authors = set[int](), set[int](), set[int](), set[int]()
    for event in events:
        if event.post_id is not None:
            posts.add(event.post_id)
            former_topics.update(filter(None, [event.before.get("topic_id")]))
            former_authors.update(filter(None, [event.before.get("author_id")]))
        if event.topic_id is not None and (event.post_id is None or event.type == "post.moved"):
            topics.add(event.topic_id)
    # Whether a reply is its topic's starter's depends on the first post.
    topics.update(former_topics, Post.objects.filter(in_ids("id", posts), number=1).values_list("topic_id", flat=True))
    former = Scope(topic_ids=frozenset(former_topics), author_ids=frozenset(former_authors))
    return Touched(Scope(frozenset(posts), frozenset(topics)), former)


def affected(tree: Resolved, touched: Touched) -> Scope:
    """Widen what was touched to the posts whose match depends on it, through terms such as `topic_has:`."""
    result, needs_topics = touched.scope, False
    for condition in (literal.condition for literal in literals(tree)):
        if not isinstance(condition, Related):
            is_own = isinstance(condition, conditions.Indexed) and condition.post_column != "topic_id"
            needs_topics |= not (is_own or isinstance(condition, _SELF_CONTAINED))
        elif condition.column == "author_id":
            authors = touched.values_of(affected(condition.tree, touched), "author_id")
            result |= Scope(author_ids=authors | touched.former.author_ids)
        else:
            result |= Scope(topic_ids=touched.values_of(affected(condition.tree, touched), "topic_id"))
    if needs_topics:
        result |= Scope(topic_ids=touched.values_of(Scope(touched.scope.post_ids), "topic_id"))
    return result


class DateBound(NamedTuple):
    """A date in a query. If it is relative, it moves with the clock."""

    model: type[Post] | type[Topic]
    column: str
    moment: datetime

    def crossed_since(self, earlier: datetime) -> Scope:
        """The posts or topics that this bound has passed since it stood at `earlier`."""
        between = {f"{self.column}__range": sorted([earlier, self.moment])}
        ids = frozenset(self.model.objects.filter(deleted=False, **between).values_list("id", flat=True))
        return Scope(post_ids=ids) if self.model is Post else Scope(topic_ids=ids)

    def time_to_next(self) -> timedelta | None:
        """How far it has to move to pass another."""
        ahead = self.model.objects.filter(deleted=False, **{f"{self.column}__gte": self.moment})
        nearest = ahead.order_by(self.column).values_list(self.column, flat=True).first()
        return nearest and nearest - self.moment


def date_bounds(tree: Resolved) -> Iterator[DateBound]:
    for condition in (literal.condition for literal in (*literals(tree), *inner_literals(tree))):
        if isinstance(condition, conditions.TopicStarted):
            yield DateBound(Topic, "created_at", condition.moment)
        elif isinstance(condition, conditions.InRange):
            ends = (condition.low, condition.high)
            yield from (DateBound(Post, condition.column, end) for end in ends if isinstance(end, datetime))


def searches_by_meaning(tree: Resolved) -> bool:
    return any(
        isinstance(each.condition, conditions.CloseInMeaning) for each in (*literals(tree), *inner_literals(tree))
    )
