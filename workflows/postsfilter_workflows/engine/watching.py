"""Deciding which triggers to poll. Each function runs in a thread of its own, so a slow query delays no schedule."""

import threading
from collections import defaultdict
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter.changes import assign_positions
from postsfilter.models import Event
from postsfilter_workflows.engine import dispatch
from postsfilter_workflows.models import Trigger
from postsfilter_workflows.services import triggers

_EVENTS_PER_POLL = 500
# Keeps this process's threads from polling one trigger at once, which would waste the work of one.
_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


def _active() -> QuerySet[Trigger]:
    return Trigger.objects.filter(is_active=True).select_related("workflow__published").defer("workflow__draft")


def fire_due(now: datetime | None = None) -> None:
    """Poll the schedules, and any other triggers that only keep time."""
    now = now or timezone.now()
    for trigger in _active().filter(position=None, next_at__lte=now):
        if triggers.poll(trigger, now, is_due=True):
            dispatch.wake()


def follow_log() -> None:
    """Give each trigger its new events. One that is failing waits for `check_due`."""
    while _poll_with_events(Q(failures=0), None):
        pass


def check_due(now: datetime | None = None) -> None:
    """Poll the triggers that follow the log, and have asked for this time or are to be tried again."""
    now = now or timezone.now()
    _poll_with_events(Q(next_at__lte=now), now)


def _poll_with_events(which: Q, due_at: datetime | None) -> bool:
    """Return whether some trigger has more events to read."""
    log, has_more = assign_positions(), False
    events_after: dict[int, list[Event]] = {}
    memo: dict[object, object] = {}
    is_wanted = Q(position__isnull=False) if due_at else Q(position__lt=log.last_position)
    wanted = list(_active().filter(which, is_wanted).order_by("id"))
    # With one time for all, triggers that have the same relative date share its look-ups.
    now = due_at or timezone.now()
    for trigger in wanted:
        start = max(trigger.position or 0, log.pruned_through)
        through = max(min(start + _EVENTS_PER_POLL, log.last_position), start)
        if start not in events_after:
            events_after[start] = list(Event.objects.filter(position__range=(start + 1, through)).order_by("position"))
        if not _locks[trigger.pk].acquire(blocking=False):
            continue
        try:
            events = events_after[start]
            options = {"is_due": bool(due_at), "has_gap": len(events) < through - (trigger.position or 0)}
            if triggers.poll(trigger, now, events, through, memo=memo, **options):
                dispatch.wake()
        finally:
            _locks[trigger.pk].release()
        has_more |= through < log.last_position
    return has_more
