"""Reads the forum's list of latest posts, and turns posts into records."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils import timezone

from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.discourse.errors import Unavailable
from postsfilter.discourse.sync import answers, members, pending, plugin_rows, stored, topics
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.session import Record, Session, deletion
from postsfilter.models import Post, Topic
from postsfilter.sources.discourse.converter import WHISPER, is_notice

PAGE_SIZE = 50


class Fetched(NamedTuple):
    post: answers.Post
    # The post's JSON, for plugins.
    fields: Any


def parse_posts(rows: Any) -> dict[int, Fetched]:
    return {post.id: Fetched(post, row) for post, row in zip(parse(rows, list[answers.Post]), rows, strict=True)}


@dataclass
class Position:
    """A place in /posts.json, which runs from the newest post to the oldest."""

    # None is the start, and 0 the end.
    before: int | None = None
    # Older versions answer with a window of 50 ids, `before` included, so an empty page is not the end.
    is_window: bool = False


class Page(NamedTuple):
    posts: dict[int, Fetched]
    asked_at: datetime
    # The page speaks for the ids between these, which are not included. None is no bound.
    above: int
    below: int | None
    next: Position


def fetch_page(session: Session, position: Position) -> Page:
    asked_at, before = timezone.now(), position.before
    try:
        posts = _fetch_posts(session, before)
    except Unavailable:
        if not before:
            raise
        # One broken post can spoil a page for ever. These ids count as absent, and so are read with their topics.
        session.verify_forum()
        next_before = max(before - PAGE_SIZE, 1)
        return Page({}, asked_at, next_before - 1, before, Position(next_before, position.is_window))
    if before and not posts and not position.is_window:
        # This would end the walk, so make sure of it.
        posts = _fetch_posts(session, before)
    is_window = position.is_window or before in posts
    lower_ids = [pk for pk in posts if before is None or pk < before]
    lowest = min(lower_ids, default=max(before - PAGE_SIZE, 0) if before and is_window else 0)
    # An empty first page may be a window on private messages, so it speaks for nothing.
    below = (before and before + is_window) if before or posts else 0
    return Page(posts, asked_at, lowest, below, Position(lowest, is_window))


def _fetch_posts(session: Session, before: int | None) -> dict[int, Fetched]:
    answer = session.client.get("/posts.json", {"before": before} if before else {})
    return parse_posts(answers.part(answer, "latest_posts"))


def store_page(session: Session, page: Page) -> None:
    """Store the posts, after any topic of theirs that the mirror lacks or has in another category."""
    misplaced = _find_misplaced(page)
    for topic_ids in batched({post.topic_id for post in misplaced}, topics.IDS_PER_REQUEST):
        topics.read_listed(session, topic_ids)
    with session.writing():
        newer = session.newer_ids("topic", page.asked_at, {post.topic_id for post, _ in page.posts.values()})
        deferred = {post.id for post in _find_misplaced(page)}
        deferred |= {pk for pk, (post, _) in page.posts.items() if post.topic_id in newer}
        # A post that has moved must not be put back by an answer from before its new topic was read.
        places = dict(Post.objects.filter(in_ids("id", page.posts)).values_list("id", "topic_id"))
        deferred |= {pk for pk, topic_id in places.items() if topic_id != page.posts[pk].post.topic_id}
        store(session, page.asked_at, [fetched for pk, fetched in page.posts.items() if pk not in deferred])
        pending.add_posts((page.posts[pk].post.topic_id, pk) for pk in deferred)


def _find_misplaced(page: Page) -> list[answers.Post]:
    posts = [post for post, _ in page.posts.values()]
    places = dict(stored.shown_topics({post.topic_id for post in posts}).values_list("id", "category_id"))
    return [post for post in posts if post.topic_id not in places or places[post.topic_id] != post.category_id]


def queue_absent(page: Page, *, listable_only: bool = False) -> None:
    """Queue the stored posts that the page should have had. They are deleted or hidden, or of a kind it leaves out."""
    absent = stored.live(Post).filter(id__gt=page.above, topic__deleted=False).exclude(in_ids("id", page.posts))
    absent = absent.exclude(topic__kind=Topic.Kind.MESSAGE).filter(Q() if page.below is None else Q(id__lt=page.below))
    if listable_only:
        absent = absent.filter(whisper=False, hidden=False, topic__listed=True, topic__category__isnull=False)
    pending.add_stored_posts(absent)


def store(
    session: Session, asked_at: datetime, fetched: Sequence[Fetched], with_records: Sequence[Record] = ()
) -> None:
    """Store posts whose topics are stored or among `with_records`. Call this inside `writing`."""
    kept = [each for each in fetched if _is_mirrored(session, each.post)]
    posts = [post for post, _ in kept]
    authors = [
        answers.Person(post.user_id, post.username, post.name, post.trust_level)
        for post in posts
        if post.user_id and post.username
    ]
    gone = stored.live_ids(Post, {each.post.id for each in fetched} - {post.id for post in posts})
    session.apply(
        [
            *members.build_records(session, asked_at, authors),
            *(with_records or _build_starter_records(posts)),
            *(deletion("post", pk) for pk in gone),
            *_build_records(posts),
        ]
    )
    session.apply(plugin_rows.build_records(session, posts=[fields for _, fields in kept]))


def _is_mirrored(session: Session, post: answers.Post) -> bool:
    if post.deleted_at or post.post_number < 1 or is_notice(post.post_type, post.action_code):
        return False
    if post.raw is None and (session.has_key or not post.hidden):
        raise Unavailable(f"Discourse's answer lacks the text of post {post.id}.")
    return post.raw is not None


def _build_starter_records(posts: Sequence[answers.Post]) -> list[Record]:
    starters = {post.topic_id: post.user_id for post in posts if post.post_number == 1}
    before = topics.stored_records(starters)
    return [old | {"author": starters[pk]} for pk, old in before.items() if old["author"] != starters[pk]]


def _build_records(posts: Sequence[answers.Post]) -> list[Record]:
    rows = Post.objects.filter(in_ids("id", (post.id for post in posts))).values(
        "id", "created_at", "updated_at", "raw"
    )
    before: dict[int, Any] = {row["id"]: row for row in rows}
    records = []
    for post in posts:
        old = before.get(post.id, {})
        created_at = topics.keep_precision(post.created_at, old.get("created_at"))
        fields = {
            "topic": post.topic_id,
            "number": post.post_number,
            "author": post.user_id,
            "created_at": created_at,
            "updated_at": _edit_time(post, old) or created_at,
            "raw": post.raw,
            "cooked": post.cooked,
            "whisper": post.post_type == WHISPER,
            "hidden": post.hidden,
            "like_count": post.like_count,
            "score": post.score,
            "reply_to": post.reply_to_post_number,
        }
        records.append({"type": "post", "id": post.id, **fields})
    return records


def _edit_time(post: answers.Post, old: dict[str, Any]) -> datetime | None:
    """The API has no time of the last edit. Its `updated_at` also moves without one, as when a post is hidden."""
    if old.get("raw") != post.raw:
        return post.updated_at if post.version > 1 else None
    # A new title or category is an edit of the first post, whose text stays.
    edited_at: datetime = old["updated_at"]
    is_revised = post.post_number == 1 and post.version > 1 and post.updated_at - edited_at > timedelta(milliseconds=1)
    return post.updated_at if is_revised else edited_at
