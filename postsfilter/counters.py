"""A topic's counters, worked out afresh from its posts so that they cannot drift."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Max, Min, Q

from postsfilter.batches import batched
from postsfilter.bulk import update_rows
from postsfilter.models import Post, Topic

# The same for every actor, so that a counter gives away no post.
COUNTED = Q(deleted=False, hidden=False, whisper=False)

_OF_NO_POSTS = {"reply_count": 0, "participant_count": 0, "open_post_count": 0}


def _compute(topic_ids: list[int]) -> dict[int, dict[str, Any]]:
    rows: Iterable[Any] = (
        Post.objects.filter(topic_id__in=topic_ids)
        .values("topic_id")
        .annotate(
            reply_count=Count("id", filter=COUNTED & Q(number__gt=1)),
            participant_count=Count("author_id", filter=COUNTED, distinct=True),
            authorless=Count("id", filter=COUNTED & Q(author_id__isnull=True)),
            open_post_count=Count("id", filter=COUNTED),
            first_activity_at=Min("created_at"),
            last_activity_at=Max("created_at"),
            last_edit_at=Max("updated_at"),
            most_likes=Max("like_count"),
        )
    )
    counters: dict[int, dict[str, Any]] = dict.fromkeys(topic_ids, _OF_NO_POSTS)
    for row in map(dict, rows):
        row["participant_count"] += min(row.pop("authorless"), 1)
        counters[row.pop("topic_id")] = row
    return counters


def refresh(topic_ids: Iterable[int]) -> None:
    for batch in batched(topic_ids):
        fresh = _compute(batch)
        stored = Topic.objects.filter(pk__in=batch).values("id", *Topic.COUNTERS)
        update_rows(Topic, [row | fresh[row["id"]] for row in stored if row != row | fresh[row["id"]]])
