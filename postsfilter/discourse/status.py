"""How current the mirror of a live forum is, for pages, health checks and workflows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from postsfilter import conf
from postsfilter.models import Forum, SyncState

# The value of `Forum.live_source` from the start of a first sync until an import takes over.
DISCOURSE_SOURCE = "discourse"
# Its value once an admin has disconnected. The sync's state stays, so that the next sync carries on from it.
DISCONNECTED_SOURCE = "discourse-disconnected"


@dataclass(frozen=True)
class SyncStatus:
    url: str
    is_public_only: bool
    # False until the first load has ended.
    is_complete: bool
    # Whether the permissions have gone unconfirmed for longer than POSTSFILTER_SYNC_STALE_MINUTES.
    is_stale: bool
    current_at: datetime | None
    permissions_at: datetime | None
    # These are for admins only, because they can name or count what others may not see.
    error: str
    stage: str
    fraction_done: float
    seconds_left: float | None
    is_disconnected: bool = False


def is_connected() -> bool:
    return Forum.objects.filter(live_source=DISCOURSE_SOURCE).exists()


def get_status() -> SyncStatus | None:
    """Return None unless the database mirrors a live Discourse forum."""
    status = get_mirror_status(Forum.load())
    return None if status is None or status.is_disconnected else status


def get_mirror_status(forum: Forum) -> SyncStatus | None:
    """Like `get_status`, but also for a mirror that has been disconnected. For any other forum it makes no query."""
    is_synced = forum.live_source in (DISCOURSE_SOURCE, DISCONNECTED_SOURCE)
    state = SyncState.objects.defer("walks").first() if is_synced else None
    if state is None:
        return None
    limit = timedelta(minutes=conf.get_number("POSTSFILTER_SYNC_STALE_MINUTES"))
    return SyncStatus(
        url=state.url,
        is_public_only=state.is_public_only,
        is_complete=state.loaded_at is not None,
        is_stale=timezone.now() - (state.permissions_at or state.started_at) > limit,
        current_at=state.current_at,
        permissions_at=state.permissions_at,
        error=state.error,
        stage=state.stage,
        fraction_done=state.fraction_done,
        seconds_left=state.seconds_left,
        is_disconnected=forum.live_source == DISCONNECTED_SOURCE,
    )
