"""An actor's rules as querysets of posts and topics. Use them through `Guardian`.

The ORM is slow to build them, so each is cached by the rules themselves, and cannot be stale. Only copies are run.
"""

from functools import lru_cache

from django.db.models import Exists, Manager, OuterRef, Q, QuerySet

from postsfilter.db.expressions import row_by_row
from postsfilter.db.internals import as_filterable
from postsfilter.models import Post, Topic
from postsfilter.permissions.rules import Access


def visible_posts(access: Access, scope: QuerySet[Post] | None = None, joins_topics: bool = True) -> QuerySet[Post]:
    """Without `joins_topics`, the database tests each post's topic as it tests a column, and plans no join."""
    rules = access.post_rule(), access.topic_rule(), joins_topics
    return _all_posts(*rules).all() if scope is None else _restrict(_normalize_scope(scope), *rules)


def visible_topics(access: Access) -> QuerySet[Topic]:
    return _all_topics(access.topic_rule()).all()


def _restrict(posts: QuerySet[Post], post_rule: Q, topic_rule: Q, joins_topics: bool) -> QuerySet[Post]:
    # A subquery, not a join: for a join, SQLite scans and sorts every post.
    in_visible_topic = Q(Exists(_all_topics(topic_rule).filter(pk=OuterRef("topic_id"))))
    return posts.filter(post_rule, in_visible_topic if joins_topics else row_by_row(in_visible_topic))


@lru_cache(maxsize=256)
def _all_posts(post_rule: Q, topic_rule: Q, joins_topics: bool) -> QuerySet[Post]:
    return _restrict(Post.objects.all(), post_rule, topic_rule, joins_topics)


@lru_cache(maxsize=256)
def _all_topics(topic_rule: Q) -> QuerySet[Topic]:
    return Topic.objects.filter(topic_rule)


def _normalize_scope(scope: QuerySet[Post]) -> QuerySet[Post]:
    if not isinstance(scope, QuerySet | Manager) or not issubclass(scope.model, Post):
        actual = f"one of {scope.model._meta.label}" if isinstance(scope, QuerySet) else type(scope).__name__
        raise TypeError(f"scope must be a queryset of postsfilter.Post, not {actual}.")
    return as_filterable(Post, scope.all())
