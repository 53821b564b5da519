"""A topic's counters, recomputed from its posts so that they cannot drift."""

from collections.abc import Iterable

from django.db.models import Q

from postsfilter.db.batches import batched
from postsfilter.db.connection import forum_connection

# Counters include only the posts that every reader of the topic sees, so that no count reveals a post.
COUNTED_POSTS = Q(deleted=False, hidden=False, whisper=False)
_IS_COUNTED = "NOT (post.deleted OR post.hidden OR post.whisper)"
# A sum of these cannot overflow.
_CAPPED_LIKES = "CASE WHEN post.like_count < 2147483647 THEN post.like_count ELSE 2147483647 END"

# Posts without an author count as one participant. A topic without posts keeps its old times and likes.
_REFRESH = f"""
    UPDATE postsfilter_topic SET (
        reply_count, participant_count, total_likes,
        open_post_count, first_activity_at, last_activity_at, last_edit_at, most_likes
    ) = (
        SELECT
            COUNT(*) FILTER (WHERE {_IS_COUNTED} AND post.number > 1),
            COUNT(DISTINCT post.author_id) FILTER (WHERE {_IS_COUNTED})
                + COALESCE(MAX(1) FILTER (WHERE {_IS_COUNTED} AND post.author_id IS NULL), 0),
            COALESCE(SUM({_CAPPED_LIKES}) FILTER (WHERE {_IS_COUNTED}), 0),
            COUNT(*) FILTER (WHERE {_IS_COUNTED}),
            COALESCE(MIN(post.created_at), postsfilter_topic.first_activity_at),
            COALESCE(MAX(post.created_at), postsfilter_topic.last_activity_at),
            COALESCE(MAX(post.updated_at), postsfilter_topic.last_edit_at),
            COALESCE(MAX(post.like_count), postsfilter_topic.most_likes)
        FROM postsfilter_post post WHERE post.topic_id = postsfilter_topic.id
    )
"""


def refresh(topic_ids: Iterable[int]) -> None:
    with forum_connection().cursor() as cursor:
        for batch in batched(topic_ids):
            cursor.execute(f"{_REFRESH} WHERE id IN ({', '.join(['%s'] * len(batch))})", batch)
