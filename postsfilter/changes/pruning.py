"""Deleting old events."""

from datetime import datetime, timedelta
from itertools import takewhile

from django.db import transaction
from django.utils import timezone

from postsfilter import conf
from postsfilter.changes.positions import assign_positions
from postsfilter.db.batches import BATCH_SIZE
from postsfilter.db.connection import forum_connection
from postsfilter.models import ChangeLog, Event

# An event is dated when it is written. A cursor that was issued later, but before the commit, still needs it.
_MARGIN_DAYS = 1
_MAX_DAYS = 36_500


def keep_since() -> datetime:
    """Return the time before which events are pruned."""
    days = min(conf.get_number("POSTSFILTER_CHANGE_LOG_DAYS"), _MAX_DAYS)
    return timezone.now() - timedelta(days=days + _MARGIN_DAYS)


def prune() -> None:
    """Delete old events from the start of the log, a batch in each transaction. What is left has no holes."""
    cutoff, through = keep_since(), assign_positions().pruned_through
    while True:
        oldest = Event.objects.filter(position__range=(through + 1, through + BATCH_SIZE)).order_by("position")
        expired = list(takewhile(lambda row: row[1] < cutoff, oldest.values_list("position", "created_at")))
        if not expired:
            return
        first, through = through + 1, expired[-1][0] or 0
        with transaction.atomic(forum_connection().alias):
            ChangeLog.objects.filter(pruned_through__lt=through).update(pruned_through=through)
            Event.objects.filter(position__range=(first, through)).delete()
