"""Writing events to the log."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from uuid import uuid4

from django.db import transaction

from postsfilter.changes.positions import reserve_positions
from postsfilter.db.batches import batched
from postsfilter.db.bulk import insert_rows
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.registry import registry
from postsfilter.models import Event, Member

_GIVEN_FIELDS = ("type", "topic_id", "post_id", "subject_id", "before", "after", "created_at")


@dataclass(frozen=True)
class _Write:
    transaction: str
    origin: str
    actor: Member | None


_current_write: ContextVar[_Write | None] = ContextVar("postsfilter_current_write", default=None)
_is_muted = ContextVar("postsfilter_log_is_muted", default=False)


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
    outer = _current_write.get() or _Write(uuid4().hex, "local", None)
    with nullcontext() if connection.in_atomic_block else transaction.atomic(connection.alias):
        write = _Write(outer.transaction, origin or outer.origin, actor or outer.actor)
        token = _current_write.set(write)
        try:
            yield write
        finally:
            _current_write.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Make `record` do nothing in the block, as during a first import."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def is_muted() -> bool:
    return _is_muted.get()


def record(events: Iterable[Event]) -> None:
    """Store unsaved events as part of the current write, which gives them their origin, actor and transaction id."""
    if not is_muted():
        with _join_write(None, None) as write:
            _store(events, write)


def _store(events: Iterable[Event], write: _Write) -> None:
    shared = {
        "transaction": write.transaction,
        "origin": write.origin,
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
