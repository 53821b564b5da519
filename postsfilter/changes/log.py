"""Writing events to the log, and announcing them once they are committed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from uuid import uuid4

from django.db import transaction

from postsfilter.changes.positions import assign_positions, reserve_positions
from postsfilter.db.batches import BATCH_SIZE, batched
from postsfilter.db.bulk import insert_rows
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.registry import registry
from postsfilter.models import Event, Member
from postsfilter.signals import changes_committed

# Few, because an event may hold two versions of a long post.
EVENTS_PER_READ = 100
_GIVEN_FIELDS = ("type", "topic_id", "post_id", "subject_id", "before", "after", "created_at")


@dataclass
class _Transaction:
    id: str = field(default_factory=lambda: uuid4().hex)
    event_count: int = 0

    def after_commit(self) -> None:
        """Send the signal. The events are read back, so memory stays flat and none that was rolled back is sent."""
        has_receivers = changes_committed.has_listeners(Event)
        # A large write numbers its own events, so that the next reader does not have to.
        if self.event_count > (0 if has_receivers else BATCH_SIZE):
            assign_positions()
        if not (has_receivers and self.event_count):
            return
        events, last_id = Event.objects.filter(transaction=self.id).order_by("id"), 0
        while batch := tuple(events.filter(id__gt=last_id)[:EVENTS_PER_READ]):
            last_id = batch[-1].pk
            changes_committed.send_robust(Event, events=batch)


@dataclass(frozen=True)
class _Write:
    transaction: _Transaction = field(default_factory=_Transaction)
    origin: str = "local"
    actor: Member | None = None


_current_write: ContextVar[_Write | None] = ContextVar("postsfilter_current_write", default=None)
_is_muted = ContextVar("postsfilter_log_is_muted", default=False)
current_chain: ContextVar[list[int] | None] = ContextVar("postsfilter_chain", default=None)


@contextmanager
def caused_by(chain: list[int]) -> Iterator[None]:
    """Give the block's events this chain of workflows. Unlike `recording`, it starts no transaction."""
    token = current_chain.set(chain)
    try:
        yield
    finally:
        current_chain.reset(token)


@contextmanager
def recording(*, origin: str | None = None, actor: Member | None = None) -> Iterator[None]:
    """Make the block one write, whose events share a transaction id and have this origin and actor.

    It starts a database transaction if none is open. A nested block is part of the outer write, and inherits
    whatever it does not name.
    """
    with _join_write(origin, actor):
        yield


@contextmanager
def _join_write(origin: str | None, actor: Member | None) -> Iterator[_Write]:
    connection = forum_connection()
    with nullcontext() if connection.in_atomic_block else transaction.atomic(connection.alias):
        if (outer := _current_write.get()) is None:
            outer = _Write()
            transaction.on_commit(outer.transaction.after_commit, connection.alias, robust=True)
        write = replace(outer, origin=origin or outer.origin, actor=actor or outer.actor)
        token = _current_write.set(write)
        try:
            yield write
        finally:
            _current_write.reset(token)


@contextmanager
def muted(is_muted: bool = True) -> Iterator[None]:
    """Make `record` do nothing in the block, as during a first import."""
    token = _is_muted.set(is_muted or _is_muted.get())
    try:
        yield
    finally:
        _is_muted.reset(token)


def record(events: Iterable[Event]) -> None:
    """Store unsaved events as part of the current write, which gives them their origin, actor and transaction id."""
    if not _is_muted.get():
        with _join_write(None, None) as write:
            _store(events, write)


def _store(events: Iterable[Event], write: _Write) -> None:
    shared = {
        "transaction": write.transaction.id,
        "origin": write.origin,
        "chain": current_chain.get(),
        "actor": write.actor.username if write.actor else "",
        "actor_id": write.actor.pk if write.actor else None,
    }
    for batch in batched(events):
        if unknown := {event.type for event in batch} - registry.event_types.keys():
            raise ValueError(f"The event type {min(unknown)!r} is not registered. Call registry.add_event_type.")
        rows = [
            {"position": position, **shared, **{name: getattr(event, name) for name in _GIVEN_FIELDS}}
            for event, position in zip(batch, reserve_positions(len(batch)), strict=True)
        ]
        insert_rows(Event, rows)
        write.transaction.event_count += len(rows)
