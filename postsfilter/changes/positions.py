"""Numbering events in the order of their commits.

Ids cannot serve: on PostgreSQL, a transaction may commit after one that took higher ids, and a reader that had moved
past those would never see its events. So events are numbered there once they are committed. SQLite has one writer at
a time, which numbers its own events, so that no reader has to wait for the write lock.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F

from postsfilter.db.connection import forum_connection
from postsfilter.models import ChangeLog, Event

# One statement sees each transaction whole or not at all. Sorting by a write's last id keeps its events together,
# and puts it after any write whose lock it waited for.
_NUMBER_EVENTS = """
    UPDATE postsfilter_event SET position = %s + numbered.place
    FROM (
        SELECT id, ROW_NUMBER() OVER (ORDER BY last_id, id) AS place
        FROM (
            SELECT id, MAX(id) OVER (PARTITION BY transaction) AS last_id FROM postsfilter_event WHERE position IS NULL
        ) unnumbered
    ) numbered
    WHERE postsfilter_event.id = numbered.id
"""


def reserve_positions(count: int) -> Sequence[int | None]:
    """Return the positions that new events are stored with. Call this in the writing transaction."""
    if forum_connection().vendor == "postgresql":
        return [None] * count
    # Writing comes first, because SQLite waits for the write lock only if the transaction has not read yet.
    while not ChangeLog.objects.update(last_position=F("last_position") + count):
        ChangeLog.load()
    last = ChangeLog.load().last_position
    return range(last - count + 1, last + 1)


def assign_positions() -> ChangeLog:
    """Number the committed events that have no position, and return the log's state. Readers call this first.

    Call it outside any transaction, because its lock is held until the outermost one ends.
    """
    connection = forum_connection()
    has_unnumbered = connection.vendor == "postgresql" and Event.objects.filter(position=None).exists()
    if not has_unnumbered:
        return ChangeLog.load()
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        log, _ = ChangeLog.objects.select_for_update().get_or_create(pk=ChangeLog.ID)
        cursor.execute(_NUMBER_EVENTS, [log.last_position])
        log.last_position += cursor.rowcount
        log.save(update_fields=["last_position"])
    return log
