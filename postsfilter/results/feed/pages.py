"""Reads one page of the feed, and decides whether a cursor can go on."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from postsfilter import conf
from postsfilter.changes import assign_positions
from postsfilter.content.links import site_root
from postsfilter.db.expressions import in_ids
from postsfilter.db.snapshots import timed_snapshot
from postsfilter.errors import InvalidInput
from postsfilter.models import ChangeLog, Event, Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.results.feed.cursors import Cursor, CursorExpired, Place, digest
from postsfilter.results.feed.effects import Action
from postsfilter.results.feed.history import events_since
from postsfilter.results.feed.scan import Step, scan
from postsfilter.results.serializer import field_names, serialize_posts

MAX_CHANGES = 1_000
# The share of the query time limit that may go to scanning. The rest is for serializing what was found.
_SCAN_SHARE = 0.5


@dataclass(frozen=True)
class ChangePage:
    results: list[dict[str, Any]]
    cursor: str
    has_more: bool
    # The posts of the upserts, with their topics.
    posts: list[Post]


def read_changes(
    guardian: Guardian, cursor: str | None = None, limit: int = 50, *, include_existing: bool = False, **options: Any
) -> ChangePage:
    """Return the changes after `cursor`, or without one the present position. `options` are for `serialize_posts`.

    Call it outside any transaction and time limit, because it reads in a snapshot of its own.
    """
    if not 1 <= limit <= MAX_CHANGES:
        raise InvalidInput(f"The limit is from 1 to {MAX_CHANGES:,}.")
    if include_existing and cursor is not None:
        raise InvalidInput("include_existing starts a feed, so it cannot be given with a cursor.")
    previous = None if cursor is None else Cursor.decrypt(cursor)
    assign_positions()
    deadline = time.monotonic() + conf.query_seconds() * _SCAN_SHARE
    with timed_snapshot():
        guardian, log = guardian.without_snapshot().snapshot(), ChangeLog.load()
        present = _present_cursor(guardian, log)
        if previous:
            _check_can_continue(previous, present, log)
        start = previous or present._replace(place=present.place._replace(is_listing=include_existing))
        actions, stop = _collect(scan(guardian, start.place, log.last_position), limit, deadline)
        upserted_ids = [post_id for post_id, action in actions.items() if action == "upsert"]
        posts = list(Post.objects.filter(in_ids("id", upserted_ids)))
        serialized = {post["id"]: post for post in serialize_posts(posts, guardian, **options)}
    results = [
        {"action": action, "id": post_id, **({"post": serialized[post_id]} if action == "upsert" else {})}
        for post_id, action in actions.items()
        # Only inside a caller's transaction can a post have been hidden since the scan. A later page removes it.
        if action == "remove" or post_id in serialized
    ]
    if stop:
        current_at = max(start.current_at, stop.happened_at.timestamp() if stop.happened_at else 0)
        present = present._replace(place=stop.place, current_at=current_at)
    return ChangePage(results, present.encrypt(), stop is not None, [post for post in posts if post.pk in serialized])


def _collect(steps: Iterator[Step], limit: int, deadline: float) -> tuple[dict[int, Action], Step | None]:
    """Return a page's actions by post id, and the step that the next page starts at. None means that none is left.

    A full page looks on for one more change, so that `has_more` is never true merely because of hidden events.
    """
    actions: dict[int, Action] = {}
    for step in steps:
        if step.action is None:
            if time.monotonic() > deadline:
                return actions, step
        elif step.post_id not in actions:
            if len(actions) == limit:
                return actions, step
            actions[step.post_id] = step.action
    return actions, None


def _present_cursor(guardian: Guardian, log: ChangeLog) -> Cursor:
    access = guardian.access
    user, member_id, built_in = access.identity.user, access.identity.member_id, access.identity.built_in
    identity = digest(getattr(user, "pk", None), member_id, None if built_in == "anonymous" else built_in)
    addresses = access.forum.url, access.forum.live_source, str(conf.setting("POSTSFILTER_BASE_URL")), site_root()
    return Cursor(
        place=Place(log.last_position + 1),
        current_at=timezone.now().timestamp(),
        epoch=digest(log.epoch),
        head=log.last_position,
        head_write=_digest_write(log.last_position),
        identity=identity,
        member=digest(access.member.pk) if access.member else identity,
        rights=digest(access.reading_rights()),
        site=digest(addresses, sorted(field_names())),
    )


def _digest_write(position: int) -> bytes:
    return digest(list(Event.objects.filter(position=position).values_list("transaction", flat=True)))


def _check_can_continue(cursor: Cursor, present: Cursor, log: ChangeLog) -> None:
    # A login and its member's token are one actor. So is a login whose member has changed, which gets the next error.
    if cursor.identity != present.identity and cursor.member != present.member:
        raise InvalidInput("This cursor belongs to another actor.")
    if events_since(cursor.place.position).filter(type="forum.imported").exists():
        raise CursorExpired("The forum has been imported anew.")
    if cursor.rights != present.rights:
        raise CursorExpired("What you may see has changed.")
    if cursor.site != present.site:
        raise CursorExpired("The address or the fields of every post have changed.")
    is_rewritten = cursor.head > log.pruned_through and cursor.head_write != _digest_write(cursor.head)
    if cursor.epoch != present.epoch or cursor.head > present.head or is_rewritten:
        raise CursorExpired("The database has been restored or replaced since this cursor was made.")
    # The age decides, because whether the log has been pruned depends on hidden events too.
    retention = conf.get_number("POSTSFILTER_CHANGE_LOG_DAYS") * 86_400
    if present.current_at - cursor.current_at > retention or cursor.place.position <= log.pruned_through:
        raise CursorExpired("This cursor is older than the change log.")
