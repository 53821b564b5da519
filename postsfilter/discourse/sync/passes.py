"""What a sync does: a first load, then quick passes with a share of the sweep, and webhooks' hints at once."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from postsfilter import conf
from postsfilter.changes import record, recording
from postsfilter.discourse.budget import Priority
from postsfilter.discourse.client import Client
from postsfilter.discourse.connection import Connection, get_connection
from postsfilter.discourse.errors import DiscourseError
from postsfilter.discourse.sync import (
    SECONDS_BETWEEN_SLICES,
    SYNC_TASK,
    access,
    draining,
    news,
    stored,
    sweep,
    walks,
)
from postsfilter.discourse.sync.session import Session, note_seen
from postsfilter.discourse.sync.starting import begin_sync
from postsfilter.errors import PostsFilterError
from postsfilter.extensions.summary import Summary
from postsfilter.models import Event, Forum, PendingRead, Post, RemoteTopic, Sighting, SyncState
from postsfilter.sources.loader.db_tuning import refresh_statistics
from postsfilter.sources.loader.settings import describe_audience
from postsfilter.tasks.locks import try_lock

# A background task returns after this long, so that it can be stopped and is not taken to be stuck.
_SLICE_SECONDS = 60
# The kind of sighting that says when a pass in the middle of a load last ended.
_PASS = "pass"
_PUBLIC_ONLY = "There is no API key, so only what visitors can see is mirrored."


def sync_discourse(
    *,
    full: bool = False,
    replace: bool = False,
    same_forum: bool = False,
    on_progress: Callable[[SyncState], None] = lambda _: None,
    on_waiting: Callable[[], None] = lambda: None,
) -> Summary:
    """Load the forum, or finish loading it, or else make one quick pass. With `full`, read everything again."""
    with _sync_lock(on_waiting), Client(_require_connection(), Priority.PROMPT) as client:
        session = Session(client, begin_sync(client, replace=replace, same_forum=same_forum))
        with _storing_errors(session):
            if session.state.loaded_at is None or full:
                _read_everything(session, on_progress, restart=session.state.loaded_at is not None)
            else:
                _quick_pass(session)
                sweep.advance(session)
    return _sum_up(session)


def _require_connection() -> Connection:
    if (connection := get_connection()) is None:
        raise DiscourseError("The forum's address is not set. Set POSTSFILTER_DISCOURSE_URL, or use the Connect page.")
    return connection


@contextmanager
def _sync_lock(on_waiting: Callable[[], None]) -> Iterator[None]:
    has_waited = False
    while True:
        with try_lock(SYNC_TASK) as is_locked:
            if is_locked:
                yield
                return
        if not has_waited:
            on_waiting()
        has_waited = True
        time.sleep(SECONDS_BETWEEN_SLICES)


@contextmanager
def _storing_errors(session: Session) -> Iterator[None]:
    try:
        yield
    except PostsFilterError as error:
        session.save(error=str(error))
        raise
    failing = PendingRead.objects.filter(failures__gt=0).values("kind", "object_id").distinct()
    names = [f"{row['kind']} {row['object_id']}" for row in failing.order_by("kind", "object_id")[:10]]
    session.save(error=f"The forum fails to serve {', '.join(names)}. They are tried again later." if names else "")


def _quick_pass(session: Session, queue_seconds: float = math.inf) -> None:
    began = timezone.now()
    access.read_permissions(session)
    news.read_news(session)
    # A first load has a long queue of its own.
    if session.state.loaded_at and not draining.drain(session, time.monotonic() + queue_seconds):
        return
    session.save(current_at=began)
    # A backup from before now would undo what the sync has brought.
    Forum.objects.update(as_of=began)


def _read_everything(
    session: Session, on_progress: Callable[[SyncState], None], restart: bool = False, deadline: float = math.inf
) -> None:
    """Walk through everything until the deadline. Quick passes go on meanwhile, so that permissions stay current."""
    state = session.state
    if state.permissions_at is None:
        session.save(stage="Reading permissions")
        on_progress(state)
    if deadline == math.inf or state.permissions_at is None:
        access.read_permissions(session)
        note_seen(_PASS, [0])
    else:
        _pass_if_due(session)
    # A first load may have been cut short after its walk, during the pass that ends it.
    cursor = None if restart else walks.get_cursor(session, walks.EVERYTHING)
    has_walked = cursor is not None and cursor.is_finished
    if restart or not (has_walked or walks.is_under_way(session, walks.EVERYTHING)):
        walks.start(session, walks.EVERYTHING, 0 if restart else _find_highest_adopted_post())
    while not (has_walked or walks.step(session, walks.EVERYTHING)):
        if not state.last_post_id:
            _mark_news_as_read(session)
        _pass_if_due(session)
        on_progress(state)
        if time.monotonic() > deadline:
            return
    _quick_pass(session)
    if state.loaded_at is None:
        draining.drain(session, math.inf)
        _finish_first_load(session)


def _find_highest_adopted_post() -> int:
    is_from_backup = RemoteTopic.objects.filter(extra_posts__isnull=True).exists()
    return stored.highest_post_id() if is_from_backup else 0


def _mark_news_as_read(session: Session) -> None:
    """Once the walk has its newest posts, it covers all that is older, and quick passes can take over from there."""
    cursor = walks.get_cursor(session, walks.EVERYTHING)
    highest = stored.highest_post_id()
    if cursor and highest and (cursor.uses_explorer or cursor.posts.before is not None):
        session.save(last_post_id=highest, last_bumped_at=cursor.started_at)


def _finish_first_load(session: Session) -> None:
    with session.writing(), recording(origin=session.origin):
        session.save(loaded_at=timezone.now(), swept_until=timezone.now())
        record([Event(type="forum.imported")])
    refresh_statistics()


def _pass_if_due(session: Session) -> None:
    """The interval counts from the end of the last pass. One that takes longer would leave the walk no time."""
    interval = timedelta(seconds=conf.get_number("POSTSFILTER_SYNC_SECONDS"))
    if Sighting.objects.filter(kind=_PASS, seen_at__gt=timezone.now() - interval).exists():
        return
    if session.state.last_post_id:
        _quick_pass(session, interval.total_seconds())
    else:
        access.read_permissions(session)
    note_seen(_PASS, [0])


def _sum_up(session: Session) -> Summary:
    summary = session.summary
    summary.source, summary.topics = session.state.url, stored.shown_topics().count()
    summary.posts = stored.live(Post).filter(topic__in=stored.shown_topics()).count()
    summary.audience = describe_audience(Forum.load()) if session.has_key else _PUBLIC_ONLY
    if session.state.error:
        raise DiscourseError(f"{summary}\n{session.state.error}")
    return summary


def sync_in_background() -> None:
    state, deadline = SyncState.objects.get(), time.monotonic() + _SLICE_SECONDS
    with Client(_require_connection(), Priority.BACKGROUND if state.loaded_at else Priority.PROMPT) as client:
        session = Session(client, state)
        with _storing_errors(session):
            if state.loaded_at is None:
                session.verify_key(unless_known=True)
                _read_everything(session, lambda _: None, deadline=deadline)
            else:
                # However long the queue is, the permissions are read again in time.
                seconds = conf.get_number("POSTSFILTER_SYNC_SECONDS")
                _quick_pass(session, seconds)
                sweep.advance(session, time.monotonic() + seconds)


def read_hints() -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    with Client(_require_connection(), Priority.PROMPT) as client:
        session = Session(client, SyncState.objects.get())
        session.verify_key(unless_known=True)
        # Until the permissions are in, a topic cannot be told from a draft.
        if session.state.permissions_at is None:
            PendingRead.objects.update(is_urgent=False)
        while time.monotonic() < deadline and draining.read_next(session, urgent_only=True):
            session.unknown_tags.clear()
