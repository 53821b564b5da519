"""Loading posts, and their text index."""

from collections.abc import Iterator

from postsfilter import markup
from postsfilter.batches import BATCH_SIZE, batched
from postsfilter.html_cost import TooComplex
from postsfilter.models import FIRST_LOCAL_ID, Post
from postsfilter.signals import posts_imported
from postsfilter.sources.loader.mirror import Row, compare, sweep
from postsfilter.sources.loader.numbering import Numbering
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.records import PostRecord
from postsfilter.sources.staging import Staging
from postsfilter.sources.summary import Summary
from postsfilter.text import index

_LOCAL_FIELDS = {"raw", "cooked", "updated_at", "deleted"}
_INDEXED_FIELDS = ("raw", "topic_id", "number")
_BATCH_CHARACTERS = 4_000_000


def load_posts(staging: Staging, member_ids: set[int], retitled: set[int], is_first: bool) -> set[int]:
    """Returns the ids of the topics whose posts changed."""
    summary, numbering = staging.summary, Numbering()
    touched: set[int] = set()
    with progress_bar("Storing", staging.count(PostRecord), " posts") as bar:
        for batch in _batches(staging):
            difference = compare(Post, _rows(batch, member_ids, summary), ["topic_id", "created_at"])
            written = difference.added + difference.changed
            numbering.make_room(written)
            difference.write(summary)
            stored = difference.stored
            for post in batch:
                kept = stored.get(post.id, {})
                if (
                    "raw" in (kept.get("local_fields") or ())
                    and post.updated_at
                    and post.updated_at > kept["updated_at"]
                ):
                    summary.note(f"later edits of post {post.id} at the source, held back by an edit made here")
            reworded = [
                row
                for row in difference.changed
                if any(row[name] != stored[row["id"]][name] for name in _INDEXED_FIELDS)
            ]
            index.refresh(row["id"] for row in difference.added + reworded)
            touched |= {row["topic_id"] for row in written} | {stored[row["id"]]["topic_id"] for row in reworded}
            if not is_first:
                posts_imported.send(
                    Post, post_ids=[row["id"] for row in difference.added if row["id"] < FIRST_LOCAL_ID]
                )
            bar.update(len(batch))
    for ids in batched(sweep(Post, PostRecord, staging)):
        touched.update(Post.objects.filter(pk__in=ids).values_list("topic_id", flat=True))
    touched |= numbering.place_displaced(summary)
    for ids in batched(retitled):
        index.refresh(Post.objects.filter(topic_id__in=ids, number=1).values_list("id", flat=True))
    return touched


def _batches(staging: Staging) -> Iterator[list[PostRecord]]:
    """Bounded by size too, so that long posts take no more memory than short ones."""
    batch: list[PostRecord] = []
    size = 0
    for post in staging.records(PostRecord):
        batch.append(post)
        size += len(post.raw) + len(post.cooked or "")
        if len(batch) == BATCH_SIZE or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _cooked(post: PostRecord, summary: Summary) -> str:
    try:
        return markup.cook(post.raw) if post.cooked is None else markup.sanitise(post.cooked)
    except TooComplex:
        summary.note("posts too complex to render, shown as plain text")
        return markup.as_preformatted(post.raw)


def _rows(posts: list[PostRecord], member_ids: set[int], summary: Summary) -> list[Row]:
    summary.note(
        "posts whose author is absent",
        sum(post.author is not None and post.author not in member_ids for post in posts),
    )
    return [
        {
            "id": post.id,
            "topic_id": post.topic,
            "number": post.number,
            "author_id": post.author if post.author in member_ids else None,
            "created_at": post.created_at,
            "updated_at": post.updated_at or post.created_at,
            "raw": post.raw,
            "cooked": _cooked(post, summary),
            "whisper": post.whisper,
            "hidden": post.hidden,
            "deleted": post.deleted,
            "like_count": post.like_count,
            "score": post.score,
            "reply_to": post.reply_to,
            "local_fields": sorted(_LOCAL_FIELDS.intersection(post.local_fields)) or None,
        }
        for post in posts
    ]
