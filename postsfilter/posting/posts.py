"""Creating and changing posts and topics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db.models import Max
from django.utils import timezone

from postsfilter.changes import record, recording, row_events
from postsfilter.content import markup
from postsfilter.content.validation import MAX_RAW_CHARACTERS, MAX_TITLE_CHARACTERS, clean_line, clean_text, topic_slug
from postsfilter.db import counters
from postsfilter.db.connection import write_transaction
from postsfilter.errors import InvalidInput
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.problems import quote
from postsfilter.models import Category, Member, Post, Topic, TopicTag
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.posting.authors import LOGIN_REQUIRED, get_or_create_member
from postsfilter.posting.tagging import change_tags
from postsfilter.signals import post_created
from postsfilter.text import index

CLOSE_REASONS = [reason for reason in Topic.CloseReason.values if reason != Topic.CloseReason.REOPENED]


def create_topic(
    guardian: Guardian,
    title: str,
    raw: str,
    *,
    category: Category | int | str | None = None,
    tags: Iterable[str] = (),
    created_at: datetime | None = None,
) -> Post:
    """Start a topic, and return its first post. `category` is a Category, an id, or a slug, name or path."""
    title = clean_line("A title", title, MAX_TITLE_CHARACTERS)
    body = _prepare_body(guardian, raw, created_at)
    with _writing_as(guardian) as (guardian, member):
        category_id = find_category(guardian, category)
        check_may_write_in(guardian, category_id)
        topic = Topic.objects.create(
            title=title,
            slug=topic_slug(title),
            category_id=category_id,
            author=member,
            created_at=body["created_at"],
        )
        change_tags(guardian, topic, add=tags or (), remove=(), replace=None)
        record(row_events(Topic, None, vars(topic) | _read_tags(topic)))
        return _create_post(topic=topic, number=1, author=member, **body)


def reply(
    guardian: Guardian,
    topic: Topic | int,
    raw: str,
    *,
    reply_to: int | None = None,
    whisper: bool = False,
    created_at: datetime | None = None,
) -> Post:
    """Add a post to a topic. `reply_to` is a post number."""
    body = _prepare_body(guardian, raw, created_at)
    with _writing_as(guardian) as (guardian, member):
        topic = _lock_topic(guardian, topic)
        check_may_write_in(guardian, topic.category_id)
        if (topic.closed or topic.archived) and not guardian.is_staff:
            raise permission_denied(guardian, f"This topic is {'closed' if topic.closed else 'archived'}.")
        if whisper and not guardian.access.sees_whispers:
            raise permission_denied(guardian, "You may not whisper.")
        if reply_to is not None:
            is_number = isinstance(reply_to, int) and 0 < reply_to <= MAX_INTEGER
            target = guardian.posts().filter(topic=topic, number=reply_to).first() if is_number else None
            if target is None:
                raise guardian.not_found("post to reply to", reply_to)
            # A reply to a whisper is a whisper too, because a public reply could reveal what it said.
            whisper = whisper or target.whisper
        number = (topic.posts.aggregate(highest=Max("number"))["highest"] or 1) + 1
        return _create_post(topic=topic, number=number, author=member, reply_to=reply_to, whisper=whisper, **body)


def edit_post(guardian: Guardian, post: Post | int, raw: str | None = None, *, title: str | None = None) -> Post:
    """Change a post's text and, for a first post, its topic's title."""
    body = {} if raw is None else _prepare_body(guardian, raw, None)
    body.pop("created_at", None)
    with _writing_as(guardian) as (guardian, member):
        post = _lock_post(guardian, post)
        _check_may_change(guardian, member, post.topic, post.author_id)
        changes = body if raw != post.raw else {}
        if title is not None:
            if post.number != 1:
                raise InvalidInput("A title is changed through the topic's first post.")
            title = clean_line("A title", title, MAX_TITLE_CHARACTERS)
            if title != post.topic.title:
                _update(post.topic, title=title, slug=topic_slug(title))
                changes.setdefault("updated_at", timezone.now())
        if changes:
            _update(post, **changes)
        return _refresh_derived_data(post, keep_vectors=not changes)


def delete_post(guardian: Guardian, post: Post | int) -> None:
    """Mark a post deleted. Deleting a first post also deletes its topic."""
    with _writing_as(guardian) as (guardian, member):
        post = _lock_post(guardian, post)
        _check_may_change(guardian, member, post.topic, post.author_id)
        if post.number == 1:
            if (
                not guardian.is_staff
                and post.topic.posts.filter(counters.COUNTED_POSTS).exclude(author=member).exists()
            ):
                raise permission_denied(guardian, "Only staff may delete a topic that others have replied to.")
            _update(post.topic, deleted=True)
        _update(post, deleted=True)
        counters.refresh([post.topic_id])


def set_hidden(guardian: Guardian, post: Post | int, hidden: bool) -> Post:
    """Hide a post from all but staff and its author, or show it again."""
    if not isinstance(hidden, bool):
        raise InvalidInput("hidden must be True or False.")
    with _writing_as(guardian) as (guardian, _):
        post = _lock_post(guardian, post)
        if not guardian.is_staff:
            raise permission_denied(guardian, "Only staff may hide a post, or show it again.")
        return _update_and_recount(post, "hidden", hidden)


def set_likes(guardian: Guardian, post: Post | int, count: int) -> Post:
    """Store a post's number of likes. PostsFilter does not record who gave them."""
    if type(count) is not int or not 0 <= count <= MAX_INTEGER:
        raise InvalidInput(f"Likes are a whole number from 0 to {MAX_INTEGER:,}.")
    with _writing_as(guardian) as (guardian, _):
        post = _lock_post(guardian, post)
        if not guardian.is_admin:
            raise permission_denied(guardian, "Only an admin may set a post's likes.")
        return _update_and_recount(post, "like_count", count)


def tag_topic(
    guardian: Guardian,
    topic: Topic | int,
    *,
    add: Iterable[str] = (),
    remove: Iterable[str] = (),
    replace: Iterable[str] | None = None,
) -> list[str]:
    """Add and remove tags, and return those that the actor sees. `replace` overrides both `add` and `remove`."""
    with _writing_as(guardian) as (guardian, member):
        topic = _lock_topic(guardian, topic)
        _check_may_change(guardian, member, topic, topic.author_id)
        before = _read_tags(topic)
        names = change_tags(guardian, topic, add, remove, replace)
        record(row_events(Topic, before, _read_tags(topic)))
        return names


def close_topic(guardian: Guardian, topic: Topic | int, reason: str | None = None) -> Topic:
    if reason is not None and reason not in CLOSE_REASONS:
        raise InvalidInput(f"A topic is closed as {', '.join(CLOSE_REASONS)}; not {quote(str(reason))}.")
    return _set_closed(guardian, topic, True, reason)


def reopen_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    return _set_closed(guardian, topic, False, Topic.CloseReason.REOPENED.value)


def _set_closed(guardian: Guardian, topic: Topic | int, closed: bool, reason: str | None) -> Topic:
    with _writing_as(guardian) as (guardian, _):
        topic = _lock_topic(guardian, topic)
        if not guardian.is_staff:
            raise permission_denied(guardian, "Only staff may close or reopen a topic.")
        if closed != topic.closed or (closed and reason):
            _update(topic, closed=closed, close_reason=reason)
        return topic


@contextmanager
def changing_topic(guardian: Guardian, topic: Topic | int) -> Iterator[tuple[Guardian, Topic]]:
    """Start a write to a topic that the actor sees, and lock it. The caller checks that the actor may change it."""
    with _writing_as(guardian) as (guardian, _):
        yield guardian, _lock_topic(guardian, topic)


@contextmanager
def changing_post(guardian: Guardian, post: Post | int) -> Iterator[tuple[Guardian, Post]]:
    """Like `changing_topic`, for a post."""
    with _writing_as(guardian) as (guardian, _):
        yield guardian, _lock_post(guardian, post)


@contextmanager
def _writing_as(guardian: Guardian) -> Iterator[tuple[Guardian, Member]]:
    """Start a write. Permissions are read after taking the lock, as an import that held it may have changed them."""
    with write_transaction():
        guardian = guardian.without_snapshot().snapshot()
        member = get_or_create_member(guardian)
        with recording(actor=member):
            yield guardian, member


def _prepare_body(guardian: Guardian, raw: str, created_at: datetime | None) -> dict[str, Any]:
    """Validate and render a post's text. Rendering can be slow, so call this before taking any lock."""
    if not guardian.is_logged_in:
        raise permission_denied(guardian, LOGIN_REQUIRED)
    raw = clean_text("A post", raw, MAX_RAW_CHARACTERS)
    if created_at is not None and not (
        isinstance(created_at, datetime) and created_at.tzinfo and 1 < created_at.year < 9999
    ):
        raise InvalidInput("created_at must be a datetime with a time zone, from the year 2 to 9998.")
    moment = created_at or timezone.now()
    return {"raw": raw, "cooked": markup.cook(raw), "created_at": moment, "updated_at": moment}


def _lock_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    """Load a visible topic and lock its row, so that two replies cannot get the same post number."""
    return guardian.get(guardian.topics().select_for_update(), topic.pk if isinstance(topic, Topic) else topic)


def _lock_post(guardian: Guardian, post: Post | int) -> Post:
    post_id = post.pk if isinstance(post, Post) else post
    topic = _lock_topic(guardian, guardian.get_post(post_id).topic_id)
    # Read the post again, because it may have changed before the lock was granted.
    post = guardian.get_post(post_id)
    post.topic = topic
    return post


def find_category(guardian: Guardian, category: Category | int | str | None) -> int | None:
    if category is None:
        return None
    tree = guardian.categories()
    key = category.pk if isinstance(category, Category) else category
    ids = tree.find(key) if isinstance(key, str) else {row.id for row in tree if not row.deleted} & {key}
    if not ids:
        raise guardian.not_found("category", key)
    if len(ids) > 1:
        paths = ", ".join(sorted(tree.path(tree.by_id[category_id]) for category_id in ids))
        raise InvalidInput(f"Several categories are called {quote(str(key))}. Name one of {paths}.")
    return ids.pop()


def check_may_write_in(guardian: Guardian, category_id: int | None) -> None:
    if category_id is not None and not guardian.access.is_admin_or_in_groups(
        guardian.categories().by_id[category_id].writers
    ):
        raise permission_denied(guardian, "You may not write in this category.")


def _check_may_change(guardian: Guardian, member: Member, topic: Topic, author_id: int | None) -> None:
    if guardian.is_staff:
        return
    if author_id != member.pk:
        raise permission_denied(guardian, "Only its author and staff may change this.")
    if topic.archived:
        raise permission_denied(guardian, "This topic is archived.")
    check_may_write_in(guardian, topic.category_id)


def _update(row: Post | Topic, **values: Any) -> None:
    """Save these fields. On an imported row, mark them as changed here, so that later imports leave them alone."""
    if row.imported:
        values["local_fields"] = sorted({*(row.local_fields or ()), *values})
    for name, value in values.items():
        setattr(row, name, value)
    row.save(update_fields=list(values))


def _read_tags(topic: Topic) -> dict[str, Any]:
    """Return all the topic's tags, hidden ones too, as a row for `row_events`."""
    return {"id": topic.pk, "tag_ids": list(TopicTag.objects.filter(topic=topic).values_list("tag_id", flat=True))}


def _update_and_recount(post: Post, field: str, value: Any) -> Post:
    if getattr(post, field) != value:
        _update(post, **{field: value})
        counters.refresh([post.topic_id])
        post.topic.refresh_from_db()
    return post


def _create_post(**fields: Any) -> Post:
    post = _refresh_derived_data(Post.objects.create(**fields))
    record(row_events(Post, None, vars(post)))
    post_created.send(Post, post=post)
    return post


def _refresh_derived_data(post: Post, keep_vectors: bool = False) -> Post:
    index.refresh([post.pk], keep_vectors)
    counters.refresh([post.topic_id])
    post.topic.refresh_from_db()
    return post
