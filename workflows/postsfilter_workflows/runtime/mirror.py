"""What a run does about a mirror that is incomplete, or whose permissions are out of date."""

from postsfilter.discourse import get_status

INCOMPLETE = "The forum is still being loaded, so the mirror is incomplete and posts are missing here."


class MirrorNotCurrent(Exception):
    """The run may not publish now. It is no failure: the run goes back in the queue, whatever its `on_error`."""


def is_incomplete() -> bool:
    status = get_status()
    return status is not None and not status.is_complete


def reason_to_wait() -> str | None:
    """Why nothing may be published now, as the end of a sentence."""
    status = get_status()
    if status and not status.is_complete:
        return "the forum is still being loaded"
    if status and status.is_stale:
        return "the sync has not confirmed the forum's permissions for too long"
    return None
