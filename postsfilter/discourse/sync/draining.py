"""Works through the queue of pending reads."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from postsfilter.discourse.errors import Refused, Unavailable
from postsfilter.discourse.sync import categories, members, pending, tags, threads
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Session
from postsfilter.models import PendingRead
from postsfilter.sources.errors import SourceError

logger = logging.getLogger(__name__)

_MAX_POSTS_PER_READ = 500
_FIRST_RETRY_SECONDS = 30
_MAX_RETRY_SECONDS = 6 * 3_600
_READERS: dict[str, Callable[[Session, int], None]] = {
    Kind.CATEGORY: categories.read_category,
    Kind.MEMBER: members.read_member,
    Kind.TAG_LIST: lambda session, _: tags.read_tags(session),
    Kind.TAG: tags.read_tag,
}


def drain(session: Session, deadline: float) -> bool:
    """Fetch all that is due, and return False if the deadline has come first."""
    while time.monotonic() <= deadline:
        if not read_next(session):
            return True
    return False


def read_next(session: Session, *, urgent_only: bool = False) -> bool:
    """Fetch one object, and return False if none was due. One that the forum cannot serve holds up no other."""
    first = pending.due(urgent_only=urgent_only).first()
    if first is None:
        return False
    same_object = PendingRead.objects.filter(kind=first.kind, object_id=first.object_id)
    rows = [first, *same_object.exclude(pk=first.pk)[: _MAX_POSTS_PER_READ - 1]]
    try:
        if first.kind == Kind.TOPIC:
            if not threads.try_read_thread(session, first.object_id, {row.post_id for row in rows if row.post_id}):
                # Queueing the rows anew would keep the other reader from removing them, and both would start again.
                pending.postpone(Kind.TOPIC, first.object_id)
                return True
        else:
            _READERS[first.kind](session, first.object_id)
    except (Unavailable, Refused, SourceError) as error:
        session.verify_forum()
        logger.warning("The forum's %s could not be read, and is tried again later: %s", first, error)
        pause = timedelta(seconds=min(_FIRST_RETRY_SECONDS * 2 ** min(first.failures, 20), _MAX_RETRY_SECONDS))
        same_object.update(failures=first.failures + 1, due_at=timezone.now() + pause)
    else:
        unchanged = [Q(pk=row.pk, queued_at=row.queued_at) for row in rows]
        same_object.filter(Q(*unchanged, _connector=Q.OR)).delete()
    return True
