"""Loads posts, and updates their text index."""

from collections.abc import Iterator
from contextlib import nullcontext

from django.db.models import Expression, Func, IntegerField

from postsfilter.changes import record
from postsfilter.content import markup
from postsfilter.content.markup_limits import TooComplex
from postsfilter.db.batches import batched, batched_by_length, map_ahead
from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, AutomatedPost, Forum, Post, Topic
from postsfilter.signals import marked_posts_imported
from postsfilter.sources.loader.context import LoadContext
from postsfilter.sources.loader.numbering import PostRenumberer
from postsfilter.sources.loader.rows import Row, RowChanges, compare, mark_deleted, sync_rows
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.records import PostRecord
from postsfilter.sources.staging import Staging
from postsfilter.text import index

_LOCAL_FIELDS = {"raw", "cooked", "updated_at", "deleted", "hidden", "like_count"}
_INDEXED_FIELDS = ("raw", "cooked", "topic_id", "number")
_POSTS_PER_BATCH = 2_000


def load_posts(context: LoadContext) -> None:
    summary, renumberer = context.summary, PostRenumberer(context)
    language, vendor = Forum.load().index_language, forum_connection().vendor
    was_empty = not context.is_partial and not Post.objects.exists()
    if was_empty:
        # Posts that were deleted without going through `posting` have left their text in the index.
        index.remove(None)
    live_posts = 0

    def store(batch: list[PostRecord], htmls: list[str | None]) -> list[index.Document]:
        """Write a batch, and return the text that is still to be indexed."""
        nonlocal live_posts
        rows = _build_rows(batch, htmls, context.member_ids, summary)
        changes = RowChanges(Post, {}, rows) if was_empty else compare(Post, rows, ["topic_id", "created_at"])
        added, changed, stored = changes.added, changes.changed, changes.stored
        to_reindex = [row for row in changed if any(row[name] != stored[row["id"]][name] for name in _INDEXED_FIELDS)]
        if not was_empty:
            for chunk in batched(added + changed):
                renumberer.park_clashing(chunk)
            index.remove([row["id"] for row in added + to_reindex])
            _note_overridden_edits(batch, stored, summary)
        changes.write(context)
        _load_automated([post for post in batch if post.id not in changes.local_ids], summary)
        live_posts += sum(row["id"] < FIRST_LOCAL_ID and not row["deleted"] for row in rows) - len(changes.local_ids)
        renumberer.unpark(stored[row["id"]] for row in changed)
        record(changes.events())
        context.topic_ids_to_recount.update(row["topic_id"] for row in added + changed)
        context.topic_ids_to_recount.update(stored[row["id"]]["topic_id"] for row in to_reindex)
        return _build_documents(added + to_reindex)

    # Rendering and analysing go on while the database writes.
    batches = _batches(context.staging, was_empty)
    rendered = map_ahead(lambda batch: (batch, [_render(post) for post in batch]), batches)
    written = (store(batch, htmls) for batch, htmls in rendered)
    for text in map_ahead(lambda documents: index.analyse(documents, language, vendor), written):
        index.insert(text)
    # Counting is much quicker than looking for missing posts, and mostly shows that there are none.
    stored_posts = Post.objects.filter(imported=True, deleted=False, id__lt=FIRST_LOCAL_ID)
    if context.is_partial or not (was_empty or stored_posts.count() == live_posts):
        mark_deleted(Post, PostRecord, context)
    renumberer.renumber_parked()
    for ids in batched(context.retitled_topic_ids):
        index.refresh(Post.objects.filter(topic_id__in=ids, number=1).values_list("id", flat=True))


def _batches(staging: Staging, was_empty: bool) -> Iterator[list[PostRecord]]:
    posts = staging.records(PostRecord)
    batches = batched_by_length(posts, lambda post: len(post.raw) + len(post.cooked or ""), _POSTS_PER_BATCH)
    total = staging.count(PostRecord)
    # A small change may be applied during a request, where a bar would litter the server's terminal.
    with progress_bar("Storing", total, " posts") if total > _POSTS_PER_BATCH else nullcontext() as bar:
        for batch in batches:
            yield from [batch] if was_empty else _split_by_stored_length(batch)
            if bar is not None:
                bar.update(len(batch))


def _split_by_stored_length(batch: list[PostRecord]) -> Iterator[list[PostRecord]]:
    """Split a batch further: its posts may replace much longer ones, which are read into memory for comparison."""
    stored = Post.objects.filter(in_ids("id", (post.id for post in batch)))
    lengths = dict(stored.values_list("id", stored_length()))
    return batched_by_length(batch, lambda post: lengths.get(post.id, 0), _POSTS_PER_BATCH)


def stored_length() -> Expression:
    """The length of a stored post. PostgreSQL knows a text's size in bytes without decompressing it."""
    function = "OCTET_LENGTH" if forum_connection().vendor == "postgresql" else "LENGTH"
    raw, cooked = (Func(name, function=function, output_field=IntegerField()) for name in ("raw", "cooked"))
    return raw + cooked


def _load_automated(posts: list[PostRecord], summary: Summary) -> None:
    """Store what the source says. Where it says nothing, the workflows may know a post by its marker."""
    if stated := [post for post in posts if post.automated is not None]:
        stored = AutomatedPost.objects.filter(in_ids("post_id", (post.id for post in stated)))
        sync_rows(stored, ["post_id"], ((post.id,) for post in stated if post.automated), summary)
    if marked_ids := [post.id for post in posts if post.automated is None and AutomatedPost.MARKER_START in post.raw]:
        marked_posts_imported.send(Post, post_ids=marked_ids)


def _note_overridden_edits(batch: list[PostRecord], stored: dict[int, Row], summary: Summary) -> None:
    for post in batch:
        row = stored.get(post.id, {})
        if "raw" in (row.get("local_fields") or ()) and post.updated_at and post.updated_at > row["updated_at"]:
            summary.note(f"later edits of post {post.id} at the source, held back by an edit made here")


def _build_documents(rows: list[Row]) -> list[index.Document]:
    topics = Topic.objects.filter(in_ids("id", (row["topic_id"] for row in rows if row["number"] == 1)))
    titles = dict(topics.values_list("id", "title"))
    return [
        index.Document(row["id"], titles[row["topic_id"]] if row["number"] == 1 else "", row["raw"], row["cooked"])
        for row in rows
    ]


def _render(post: PostRecord) -> str | None:
    try:
        return markup.cook(post.raw) if post.cooked is None else markup.sanitize_html(post.cooked)
    except TooComplex:
        return None


def _build_rows(posts: list[PostRecord], htmls: list[str | None], member_ids: set[int], summary: Summary) -> list[Row]:
    absent_authors = [post.author for post in posts if post.author is not None and post.author not in member_ids]
    summary.note("posts whose author is absent", len(absent_authors))
    summary.note("posts too complex to render, shown as plain text", htmls.count(None))
    return [
        {
            "id": post.id,
            "topic_id": post.topic,
            "number": post.number,
            "author_id": post.author if post.author in member_ids else None,
            "created_at": post.created_at,
            "updated_at": post.updated_at or post.created_at,
            "raw": post.raw,
            "cooked": markup.render_preformatted(post.raw) if html is None else html,
            "whisper": post.whisper,
            "hidden": post.hidden,
            "deleted": post.deleted,
            "like_count": post.like_count,
            "score": post.score,
            "reply_to": post.reply_to,
            "local_fields": sorted(_LOCAL_FIELDS.intersection(post.local_fields)) or None,
        }
        for post, html in zip(posts, htmls, strict=True)
    ]
