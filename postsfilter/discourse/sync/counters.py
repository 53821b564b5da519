"""Compares the mirror's posts with the counters in the forum's lists, to find the topics that must be read."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, Max, OuterRef, Q, Subquery, Sum

from postsfilter.db.expressions import in_ids, row_by_row
from postsfilter.discourse.sync import answers, pending, stored
from postsfilter.discourse.sync.pending import Kind
from postsfilter.models import FIRST_LOCAL_ID, Post, RemoteTopic

_COUNTERS = ["post_count", "like_count", "highest_number"]


class _Totals(NamedTuple):
    posts: int = 0
    likes: int = 0
    # The number of posts above `read_through`, whispers and deleted ones included.
    later_posts: int = 0


def _posts_of(topic_ids: Collection[int]) -> Any:
    return Post.objects.filter(in_ids("topic_id", topic_ids), row_by_row(Q(id__lt=FIRST_LOCAL_ID))).values("topic_id")


def _add_up(topic_ids: Collection[int]) -> dict[int, _Totals]:
    counted = Q(deleted=False, whisper=False)
    read_through = Subquery(RemoteTopic.objects.filter(pk=OuterRef("topic_id")).values("read_through"))
    rows = _posts_of(topic_ids).annotate(
        posts=Count("id", filter=counted),
        likes=Sum("like_count", filter=counted, default=0),
        later_posts=Count("id", filter=Q(number__gt=read_through)),
    )
    return {row["topic_id"]: _Totals(row["posts"], int(row["likes"]), row["later_posts"]) for row in rows}


def _row(topic: answers.Topic, **fields: Any) -> RemoteTopic:
    counters = topic.posts_count, topic.like_count, topic.highest_post_number or 0
    return RemoteTopic(topic.id, **dict(zip(_COUNTERS, counters, strict=True)), **fields)


def _upsert(rows: list[RemoteTopic], fields: list[str]) -> None:
    RemoteTopic.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)


def store_listed(topics: Sequence[answers.Topic], plugin_fields: Mapping[int, str]) -> None:
    before = RemoteTopic.objects.filter(in_ids("id", plugin_fields)).exclude(plugin_fields="")
    pending.add(Kind.TOPIC, (row.pk for row in before if row.plugin_fields != plugin_fields[row.pk]))
    rows = [_row(topic, plugin_fields=plugin_fields[topic.id]) for topic in topics]
    _upsert(rows, [*_COUNTERS, "plugin_fields", "is_in_lists"])


def store_complete(topic: answers.Topic, highest_seen: int) -> None:
    """Record that the mirror now has all of the topic, so that whatever else its counters count is not mirrored."""
    totals = _add_up([topic.id]).get(topic.id, _Totals())
    row = _row(topic, is_in_lists=False)
    row.extra_posts, row.extra_likes = topic.posts_count - totals.posts, topic.like_count - totals.likes
    row.read_through = max(row.highest_number, highest_seen)
    _upsert([row], [*_COUNTERS, "extra_posts", "extra_likes", "read_through"])


def store_bulk_read(topic_ids: Collection[int], highest_numbers: Mapping[int, int] | None = None) -> None:
    """Record that the topics' posts came from a backup or by SQL, up to these numbers or else the stored ones."""
    if highest_numbers is None:
        highest_numbers = dict(_posts_of(topic_ids).annotate(highest=Max("number")).values_list("topic_id", "highest"))
    before = dict(RemoteTopic.objects.filter(in_ids("id", topic_ids)).values_list("id", "read_through"))
    rows = [
        RemoteTopic(pk, extra_posts=None, read_through=max(highest_numbers.get(pk, 0), before.get(pk, 0)))
        for pk in topic_ids
    ]
    _upsert(rows, ["extra_posts", "read_through"])


def accept_highest_listed(topic_id: int, highest_listed: int) -> None:
    """A list may count a number that the topic's own answer never shows, and that must not cause a read each time."""
    RemoteTopic.objects.filter(pk=topic_id, read_through__lt=highest_listed).update(read_through=highest_listed)


def queue_differing(topic_ids: Collection[int]) -> None:
    """Queue those of the listed topics whose posts do not add up to their counters."""
    shown_ids = list(stored.shown_topics(topic_ids).values_list("pk", flat=True))
    totals, differing, accepted = _add_up(shown_ids), [], []
    for row in RemoteTopic.objects.filter(in_ids("id", shown_ids), highest_number__gt=0):
        posts, likes, later_posts = totals.get(row.pk, _Totals())
        is_first_comparison = row.extra_posts is None
        if is_first_comparison:
            row.extra_posts = max(row.post_count - posts, 0)
        has_gap = later_posts < row.highest_number - row.read_through
        if has_gap or (row.post_count - posts, row.like_count - likes) != (row.extra_posts, row.extra_likes):
            differing.append(row.pk)
        elif is_first_comparison:
            accepted.append(row)
    RemoteTopic.objects.bulk_update(accepted, ["extra_posts"])
    pending.add(Kind.TOPIC, differing)
