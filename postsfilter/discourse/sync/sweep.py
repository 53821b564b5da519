"""The rolling sweep, which finds what bumps nothing: edits, deletions, moves and the like."""

import math
import time
from datetime import timedelta

from django.utils import timezone

from postsfilter.discourse import budget
from postsfilter.discourse.sync import draining, walks
from postsfilter.discourse.sync.session import Session

# The sweep earns this share of the budget, and may save up for this long.
SHARE_OF_BUDGET = 0.2
MAX_SAVED = timedelta(minutes=10)
# The least time from the start of one walk through everything to the next. Bulk reads are heavy for both sides.
_REST = timedelta(hours=1)
_REST_WITH_EXPLORER = timedelta(days=1)


def advance(session: Session, deadline: float = math.inf) -> None:
    """Spend the requests that have been earned, on the two walks in turn. Each goes round at most once."""
    now = timezone.now()
    per_request = timedelta(minutes=1) / (budget.requests_per_minute() * SHARE_OF_BUDGET)
    swept_until = max(session.state.swept_until, now - MAX_SAVED)
    due = [walks.TOPICS, *([] if _is_resting(session) else [walks.EVERYTHING])]
    while due and swept_until + per_request <= now and time.monotonic() <= deadline:
        walk, requests = due.pop(0), session.client.request_count
        if not walks.is_under_way(session, walk):
            walks.start(session, walk)
        if not walks.step(session, walk):
            due.append(walk)
        draining.drain(session, deadline)
        swept_until += per_request * (session.client.request_count - requests)
        session.save(swept_until=swept_until)


def _is_resting(session: Session) -> bool:
    cursor = walks.get_cursor(session, walks.EVERYTHING)
    if cursor is None or not cursor.is_finished:
        return False
    return timezone.now() - cursor.started_at < (_REST_WITH_EXPLORER if cursor.uses_explorer else _REST)
