"""Handing events to a consumer, in order and at least once. The caller holds the consumer's lock."""

import logging
import time
from collections.abc import Callable

from django.db.models import Q, QuerySet

from postsfilter.changes.log import EVENTS_PER_READ
from postsfilter.changes.positions import assign_positions
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.extensions.events import Consumer
from postsfilter.models import ChangeLog, ConsumerCursor, Event

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 1


class DeliveryError(PostsFilterError):
    pass


class _Cursor:
    """A consumer's position, which runs ahead of the stored one between saves. A new one starts at the present."""

    def __init__(self, consumer: Consumer, present: int) -> None:
        self.row, _ = ConsumerCursor.objects.get_or_create(name=consumer.name, defaults={"position": present})
        self.position = self.row.position
        self.saved_at = time.monotonic()

    def advance(self, position: int) -> None:
        self.position = position
        if time.monotonic() - self.saved_at >= _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self.position != self.row.position:
            # This finds no row after a flush, or if the lock was lost and another process has gone on.
            stored = ConsumerCursor.objects.filter(name=self.row.name, position=self.row.position)
            if not stored.update(position=self.position):
                raise DeliveryError("Another process has moved its cursor.")
            self.row.position, self.saved_at = self.position, time.monotonic()


def get_position(name: str) -> int | None:
    """Return the consumer's stored position, or None if it has never run."""
    return ConsumerCursor.objects.filter(name=name).values_list("position", flat=True).first()


def events_after(position: int) -> QuerySet[Event]:
    """Return the events after a position, including those that are not numbered yet."""
    return Event.objects.filter(Q(position__gt=position) | Q(position=None))


def has_work(consumer: Consumer) -> bool:
    position = get_position(consumer.name)
    return position is None or position < ChangeLog.load().last_position or Event.objects.filter(position=None).exists()


def deliver(consumer: Consumer, should_stop: Callable[[], bool] = lambda: False) -> None:
    """Hand the consumer the events that are committed by now. If it fails, its cursor stays before that event."""
    end = assign_positions().last_position
    cursor = _Cursor(consumer, end)
    try:
        while cursor.position < end and not should_stop():
            # Positions have no holes, so a range is a batch, and is quick even before the table has statistics.
            through = min(end, cursor.position + EVENTS_PER_READ)
            events = list(_wanted(consumer, cursor.position, through))
            # This is read after the events, because pruning may have taken some of them meanwhile.
            if cursor.position < (pruned_through := ChangeLog.load().pruned_through):
                _report_gap(consumer, pruned_through - cursor.position)
                cursor.advance(pruned_through)
                continue
            for event in events:
                if should_stop():
                    return
                _handle(consumer, event)
                cursor.advance(event.position or 0)
            cursor.advance(through)
    finally:
        cursor.save()


def skip(consumer: Consumer) -> str:
    """Move a consumer past the pruned events that it missed, or else past its next event. Say what was skipped."""
    log = assign_positions()
    cursor = _Cursor(consumer, log.last_position)
    if cursor.position < log.pruned_through:
        skipped = f"the pruned events through position {log.pruned_through}"
        cursor.advance(log.pruned_through)
    elif event := _wanted(consumer, cursor.position, log.last_position).first():
        skipped = str(event)
        cursor.advance(event.position or 0)
    else:
        raise InvalidInput(f"No event is waiting for {consumer.name}.")
    cursor.save()
    return skipped


def _wanted(consumer: Consumer, after: int, through: int) -> QuerySet[Event]:
    events = Event.objects.filter(position__gt=after, position__lte=through).order_by("position")
    return events if consumer.types is None else events.filter(type__in=consumer.types)


def _handle(consumer: Consumer, event: Event) -> None:
    try:
        consumer.handle(event)
    except Exception as error:
        raise DeliveryError(f"It could not handle {event}: {error!r}") from error


def _report_gap(consumer: Consumer, count: int) -> None:
    if consumer.on_gap is None:
        raise DeliveryError(
            f"Events were pruned before it had read them ({count:,})."
            f" To go on without them, run: run_tasks --skip {consumer.name}"
        )
    logger.warning("Events were pruned before the consumer %s had read them (%d).", consumer.name, count)
    consumer.on_gap()
