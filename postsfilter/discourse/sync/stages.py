"""The steps that walks through the ordinary API are made of."""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from postsfilter.db.batches import BATCH_SIZE, batched
from postsfilter.discourse.sync import counters, draining, members, pending, posts, stored, threads, topics
from postsfilter.discourse.sync.cursor import Cursor
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Session
from postsfilter.models import Category, Member, Mirrored, Post, Sighting, Tag


def _has_more_lists(session: Session, cursor: Cursor) -> bool:
    return cursor.list_number < len(topics.lists(session))


def _read_list_page(session: Session, cursor: Cursor) -> topics.Page:
    page = topics.read_page(session, topics.lists(session)[cursor.list_number], cursor.list_page)
    cursor.listed_back_to = page.oldest_bump or cursor.listed_back_to
    # A short page claims to be the last, so only an empty one ends a list.
    if page.topics:
        cursor.list_page += 1
    else:
        cursor.list_number, cursor.list_page = cursor.list_number + 1, 0
    return page


def list_topics(session: Session, cursor: Cursor) -> bool:
    if _has_more_lists(session, cursor):
        counters.queue_differing([topic.id for topic in _read_list_page(session, cursor).topics])
    return not _has_more_lists(session, cursor)


def read_posts(session: Session, cursor: Cursor) -> bool:
    """Read a page of posts. The main list is kept ahead of it in time, so that it has brought most of their topics."""
    page = posts.fetch_page(session, cursor.posts)
    if cursor.posts.before is None and not page.posts:
        return _start_below_newest_topic(session, cursor)
    if oldest := min((post.created_at for post, _ in page.posts.values()), default=None):
        while cursor.list_number == 0 and (cursor.listed_back_to is None or cursor.listed_back_to > oldest):
            _read_list_page(session, cursor)
    posts.store_page(session, page)
    if page.above >= cursor.lowest_post_id:
        posts.queue_absent(page)
    cursor.posts, cursor.last = page.next, page.above - cursor.lowest_post_id
    cursor.highest_id = max(cursor.highest_id, max(page.posts, default=0) - cursor.lowest_post_id)
    return page.above <= cursor.lowest_post_id


def _start_below_newest_topic(session: Session, cursor: Cursor) -> bool:
    """In older versions the first page is empty if the last 50 posts are private, and does not say where it was."""
    newest = topics.read_page(session, {"order": "created"}).topics[:1]
    for topic in newest:
        threads.read_thread(session, topic.id)
    highest = stored.live(Post).order_by("-id").values_list("id", flat=True).first()
    cursor.posts = posts.Position(highest, is_window=False)
    return highest is None


def _next_ids(rows: QuerySet[Mirrored], cursor: Cursor, size: int = BATCH_SIZE) -> list[int]:
    rows = rows if cursor.last is None else rows.filter(pk__lt=cursor.last)
    ids = list(rows.order_by("-pk").values_list("pk", flat=True)[:size])
    cursor.last = min(ids, default=None)
    return ids


def _unseen(rows: QuerySet[Mirrored], kind: str, cursor: Cursor) -> QuerySet[Mirrored]:
    seen = Sighting.objects.filter(kind=kind, object_id=OuterRef("pk"), seen_at__gte=cursor.started_at)
    return rows.filter(~Exists(seen))


def list_remaining_topics(session: Session, cursor: Cursor) -> bool:
    if _has_more_lists(session, cursor):
        _read_list_page(session, cursor)
    return not _has_more_lists(session, cursor)


def compare_counters(_: Session, cursor: Cursor) -> bool:
    counters.queue_differing(ids := _next_ids(stored.shown_topics(), cursor))
    return not ids


def find_vanished_topics(session: Session, cursor: Cursor) -> bool:
    """Paging by offset skips a topic whenever one above it is deleted, so the list is asked once more, by id."""
    asked_at = timezone.now()
    if ids := _next_ids(_unseen(stored.shown_topics(), "topic", cursor), cursor, topics.IDS_PER_REQUEST):
        missing = topics.read_listed(session, ids)
        counters.queue_differing(set(ids) - missing)
        topics.handle_vanished(session, missing, asked_at)
    return not ids


def list_members(session: Session, cursor: Cursor) -> bool:
    if not session.has_key:
        return True
    asked_at, cursor.last = timezone.now(), (cursor.last or 0) + 1
    members.store_page(session, asked_at, users := members.fetch_page(session, "new", cursor.last))
    return not users


def find_vanished_members(session: Session, cursor: Cursor) -> bool:
    ids = _next_ids(_unseen(stored.live(Member), "member", cursor), cursor) if session.has_key else []
    pending.add(Kind.MEMBER, ids)
    return not ids


def queue_categories(session: Session, _: Cursor) -> bool:
    """Queue the public categories, whose writers a quick pass does not read."""
    if session.has_key:
        pending.add(Kind.CATEGORY, stored.live(Category).filter(readers__isnull=True).values_list("pk", flat=True))
    return True


def read_next_tag(session: Session, cursor: Cursor) -> bool:
    """Queue one tag at a time, so that a forum's thousands of tags keep nothing else waiting."""
    pending.add(Kind.TAG, ids := _next_ids(stored.live(Tag), cursor, 1))
    draining.read_next(session)
    return not ids


def drain_queue(session: Session, _: Cursor) -> bool:
    return not draining.read_next(session)


def adopt_backup() -> None:
    """Take the posts that an import has left as read, so that a first load fetches only what has changed since."""
    for ids in batched(stored.shown_topics().values_list("pk", flat=True).iterator()):
        counters.store_bulk_read(ids)
