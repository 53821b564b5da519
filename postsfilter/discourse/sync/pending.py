"""The queue of objects to fetch. It holds only ids, and an object is in it once however often it is asked for."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from postsfilter.db.batches import batched, iterate_rows
from postsfilter.models import PendingRead, Post

Kind = PendingRead.Kind


def add(kind: Kind, ids: Iterable[int], *, urgent: bool = False) -> None:
    _store([PendingRead(kind=kind, object_id=pk, is_urgent=urgent) for pk in sorted(set(ids))], urgent)


def add_posts(topic_and_post_ids: Iterable[tuple[int, int]], *, urgent: bool = False) -> None:
    rows = [
        PendingRead(kind=Kind.TOPIC, object_id=topic_id, post_id=post_id, is_urgent=urgent)
        for topic_id, post_id in sorted(set(topic_and_post_ids))
    ]
    _store(rows, urgent)


def add_stored_posts(posts: QuerySet[Post]) -> None:
    for rows in batched(iterate_rows(posts, "topic_id")):
        add_posts((row["topic_id"], row["id"]) for row in rows)


def _store(rows: list[PendingRead], urgent: bool) -> None:
    # A new `queued_at` keeps the row in the queue if a read of it is under way, whose answer may be too old.
    changed = ["queued_at", "due_at", "is_urgent"] if urgent else ["queued_at"]
    unique = ["kind", "object_id", "post_id"]
    PendingRead.objects.bulk_create(rows, update_conflicts=True, unique_fields=unique, update_fields=changed)


def postpone(kind: Kind, object_id: int) -> None:
    PendingRead.objects.filter(kind=kind, object_id=object_id).update(due_at=timezone.now() + timedelta(seconds=2))


def due(*, urgent_only: bool = False) -> QuerySet[PendingRead]:
    """Return what can be read now: webhooks' hints first, then by kind, and then the newest object."""
    rows = PendingRead.objects.filter(due_at__lte=timezone.now())
    return (rows.filter(is_urgent=True) if urgent_only else rows).order_by("-is_urgent", "kind", "-object_id")
