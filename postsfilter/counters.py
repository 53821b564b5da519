"""A topic's counters, worked out afresh from its posts so that they cannot drift."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Count, Max, Q

from postsfilter.batches import batched
from postsfilter.bulk import update_rows
from postsfilter.models import Post, Topic

# The same for every actor, so that a counter gives away no post.
COUNTED = Q(deleted=False, hidden=False, whisper=False)

_COUNTERS = ("reply_count", "participant_count", "last_activity_at")


def _compute(topic_ids: list[int]) -> dict[int, dict[str, object]]:
    rows = (
        Post.objects.filter(topic_id__in=topic_ids)
        .values("topic_id")
        .annotate(
            replies=Count("id", filter=COUNTED & Q(number__gt=1)),
            authors=Count("author_id", filter=COUNTED, distinct=True),
            authorless=Count("id", filter=COUNTED & Q(author_id__isnull=True)),
            latest=Max("created_at"),
        )
    )
    counters: dict[int, dict[str, object]] = defaultdict(lambda: {"reply_count": 0, "participant_count": 0})
    for row in rows:
        participants = row["authors"] + min(row["authorless"], 1)
        counters[row["topic_id"]] = dict(zip(_COUNTERS, (row["replies"], participants, row["latest"]), strict=True))
    return counters


def refresh(topic_ids: Iterable[int]) -> None:
    for batch in batched(topic_ids):
        fresh = _compute(batch)
        stored = Topic.objects.filter(pk__in=batch).values("id", *_COUNTERS)
        update_rows(Topic, [row | fresh[row["id"]] for row in stored if row != row | fresh[row["id"]]])
