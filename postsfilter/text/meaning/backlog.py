"""Which posts still lack a vector. Once the index has been complete, the change log tells where to look."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter import conf
from postsfilter.db.expressions import in_ids
from postsfilter.models import ChangeLog, Event, Post, PostVector, VectorIndex

_MAX_EVENTS = 5_000
_MAX_CHECKED_IN_FULL = 10_000
# The events that can change a post's text, or whether anyone may see it.
_OF_POSTS = ("post.created", "post.edited", "post.deleted", "post.restored", "post.moved")
_OF_TOPICS = ("topic.edited", "topic.deleted", "topic.restored", "topic.moved", "topic.changed")
_OF_FORUM = ("forum.imported", "category.changed")


def without_vector(posts: QuerySet[Post]) -> QuerySet[Post]:
    return posts.filter(~Exists(PostVector.objects.filter(post_id=OuterRef("pk"))))


def changed_posts(index: VectorIndex) -> Q | None:
    """The posts that may have changed since the index was complete. None if any post may have."""
    position = index.complete_at
    if position is None or index.excluded_categories != conf.excluded_categories():
        return None
    events = Event.objects.filter(
        Q(position__gt=position) | Q(position=None), type__in=_OF_POSTS + _OF_TOPICS + _OF_FORUM
    )
    rows = list(events.order_by().values_list("type", "post_id", "topic_id")[:_MAX_EVENTS])
    is_pruned = position < ChangeLog.load().pruned_through
    if is_pruned or len(rows) == _MAX_EVENTS or any(kind in _OF_FORUM for kind, _, _ in rows):
        return None
    post_ids = {post_id for kind, post_id, _ in rows if kind in _OF_POSTS and post_id is not None}
    topic_ids = {topic_id for kind, _, topic_id in rows if kind in _OF_TOPICS and topic_id is not None}
    return in_ids("id", post_ids) | in_ids("topic_id", topic_ids)


def has_missing(visible: QuerySet[Post], index: VectorIndex) -> bool:
    """A small forum is checked in full, which also finds posts that were written without an event."""
    changed = changed_posts(index) if PostVector.objects.all()[_MAX_CHECKED_IN_FULL:].exists() else None
    return without_vector(visible if changed is None else visible.filter(changed)).exists()
