"""Brings a write that we have made on the forum into the mirror, under the writer's origin."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from postsfilter.discourse.client import Client
from postsfilter.discourse.errors import DiscourseError
from postsfilter.discourse.status import is_connected
from postsfilter.discourse.sync import pending, threads
from postsfilter.discourse.sync.session import Session, note_seen
from postsfilter.models import Sighting, SyncState


@contextmanager
def holding_topic(topic_id: int, seconds: float) -> Iterator[None]:
    """Keep the sync from storing this topic, for at most this long.

    Write to the forum and call `refresh_topic` inside the block. A webhook then cannot bring the change in first, as
    if someone else had made it.
    """
    until = timezone.now() + timedelta(seconds=seconds)
    if is_connected():
        note_seen("topic", [topic_id], until)
    try:
        yield
    finally:
        Sighting.objects.filter(kind="topic", object_id=topic_id, fresh_at=until).update(fresh_at=timezone.now())


def refresh_topic(client: Client, topic_id: int, post_ids: Collection[int] = (), *, origin: str) -> None:
    """Read a topic and these of its posts into the mirror now. It does nothing unless the site is connected.

    The client must act as the connection's own user. After an error, the sync reads the topic as soon as it can.
    """
    state = SyncState.objects.first() if is_connected() else None
    if state is None or state.permissions_at is None:
        return
    session = Session(client, state, origin, is_writer=True)
    try:
        session.verify_key(unless_known=True)
        threads.read_thread(session, topic_id, post_ids)
    except DiscourseError:
        pending.add_posts(((topic_id, pk) for pk in (0, *post_ids)), urgent=True)
        raise
