"""What the readers of a mirror are told about its state, on pages, at the command line and in a header."""

from datetime import UTC

from django.utils import dateformat

from postsfilter import conf
from postsfilter.discourse.status import SyncStatus

HEADER = "PostsFilter-Mirror"


def list_warnings(status: SyncStatus | None) -> list[str]:
    """Say why results may differ from the forum's. Anyone may see this, so it names and counts nothing."""
    if status is None:
        return []
    warnings = []
    if not status.is_complete:
        warnings.append("The mirror is incomplete: its first load has not ended, so results and counts may fall short.")
    if status.is_disconnected:
        warnings.append("The mirror is disconnected from the forum, so its posts and permissions are not updated.")
    elif status.is_stale:
        warnings.append(describe_staleness(status))
    return warnings


def describe_staleness(status: SyncStatus) -> str:
    if status.permissions_at is None:
        return "The mirror is stale: the forum's permissions have not been read yet."
    since = dateformat.format(status.permissions_at.astimezone(conf.time_zone()), "j M Y, H:i T")
    return f"The mirror is stale: the forum has not confirmed its permissions since {since}."


def format_header(status: SyncStatus) -> str:
    """Return a dictionary in the form of RFC 8941, where a key without a value is true."""
    flags = {
        "incomplete": not status.is_complete,
        "stale": status.is_stale,
        "public-only": status.is_public_only,
        "disconnected": status.is_disconnected,
    }
    times = [f'current-at="{status.current_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"'] if status.current_at else []
    return ", ".join([*times, *(name for name, applies in flags.items() if applies)])
