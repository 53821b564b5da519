"""What the steps of a sync share: the client, the stored state, and the one way to write into the mirror."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.crypto import salted_hmac

from postsfilter.db.connection import write_transaction
from postsfilter.db.expressions import in_ids
from postsfilter.discourse.client import Client
from postsfilter.discourse.errors import DiscourseError, Refused, Unavailable, WeakKey
from postsfilter.discourse.status import is_connected
from postsfilter.discourse.sync.answers import parse
from postsfilter.extensions.summary import Summary
from postsfilter.models import Sighting, SyncState
from postsfilter.sources.discourse.settings import Settings
from postsfilter.sources.importing import run_import
from postsfilter.sources.loader import ImportOptions
from postsfilter.sources.staging import Staging

ORIGIN = "sync"
# A record in the form of an archive's line.
Record = dict[str, Any]


def deletion(type_name: str, pk: int) -> Record:
    return {"type": type_name, "id": pk, "deleted": True}


def read_basics(client: Client) -> dict[str, Any]:
    """Return the forum's title and other public facts, or raise if the address is not a forum's."""
    basics = parse(client.get("/site/basic-info.json"), dict[str, Any])
    if "title" not in basics:
        raise Unavailable(f"{client.connection.url} does not answer as a Discourse forum does.")
    return basics


def check_key(client: Client) -> None:
    """Raise unless the key is an admin's, and may read everything."""
    try:
        user = parse(client.get("/session/current.json"), dict[str, Any], "current_user")
    except Refused as error:
        if error.status not in (401, 403, 404):
            raise
        raise WeakKey(
            f"{error} Check that the API key is current, belongs to {client.username} or to all users,"
            " and has the scope Global or Read-only."
        ) from None
    if user.get("admin") is not True:
        raise WeakKey(f"The API key acts as {client.username}, who is not an admin and cannot read the whole forum.")


@dataclass
class Session:
    client: Client
    state: SyncState
    origin: str = ORIGIN
    # Whether it has just written to the forum, so that what it reads replaces even a topic that is held.
    is_writer: bool = False
    summary: Summary = field(default_factory=Summary)
    # Names that the forum's list of tags turned out to lack, so that it is not fetched again for them.
    unknown_tags: set[str] = field(default_factory=set)

    @property
    def has_key(self) -> bool:
        return bool(self.client.connection.api_key)

    @property
    def settings(self) -> Settings:
        return Settings(self.state.settings)

    def save(self, **fields: Any) -> None:
        """Store only these fields of the state, as other threads store others."""
        for name, value in fields.items():
            setattr(self.state, name, value)
        SyncState.objects.filter(pk=SyncState.ID, started_at=self.state.started_at).update(**fields)

    def verify_key(self, *, unless_known: bool = False) -> None:
        """Call this before believing that something is gone: to a weaker key, all that is private looks gone."""
        connection = self.client.connection
        if connection.url != self.state.url or self.has_key == self.state.is_public_only:
            raise DiscourseError("The forum's address or key has changed since the first sync. Run `sync` again.")
        digest = salted_hmac("postsfilter.sync", f"{connection.api_key} {self.client.username}").hexdigest()
        if not self.has_key or (unless_known and digest == self.state.verified_key):
            return
        try:
            check_key(self.client)
        except WeakKey:
            self.save(verified_key="")
            raise
        if digest != self.state.verified_key:
            self.save(verified_key=digest)

    def verify_forum(self) -> None:
        """Call this after a failed read. It raises if the fault is the whole forum's or the key's, not the object's."""
        self.client.get("/site/basic-info.json")
        self.verify_key()

    @property
    def sees_everything(self) -> bool:
        """Whether an object that the forum will not show must be deleted, rather than forbidden."""
        return self.has_key and not self.settings.is_restriction_on("suppress_secured_categories_from_admin")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, during which no other part of the sync writes. Make no request inside it."""
        with write_transaction():
            state = SyncState.objects.select_for_update().only("loaded_at", "started_at").first()
            if state is None or state.started_at != self.state.started_at or not is_connected():
                raise DiscourseError("An import or another sync has taken over the mirror.")
            self.state.loaded_at = state.loaded_at
            yield

    def apply(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Apply the records. Call this inside `writing`."""
        if not (records := list(records)):
            return

        def stage(staging: Staging) -> None:
            staging.summary.source = self.state.url
            for record in records:
                staging.add_record(record)

        applied = run_import(stage, ImportOptions(partial=True, origin=self.origin, quiet=self.state.loaded_at is None))
        self.summary.changes.update(applied.changes)
        for note, number in applied.notes.items():
            if not note.startswith("deletions of unknown"):
                self.summary.note(note, number)

    def newer_ids(self, kind: str, asked_at: datetime, among: Collection[int] | None = None) -> set[int]:
        """Return the objects that the mirror has from a later answer than one that was asked for at this time."""
        if self.is_writer and kind == "topic":
            return set()
        newer = Sighting.objects.filter(kind=kind, fresh_at__gt=asked_at)
        newer = newer if among is None else newer.filter(in_ids("object_id", among))
        return set(newer.values_list("object_id", flat=True))


def note_seen(kind: str, ids: Iterable[int], fresh_at: datetime | None = None) -> None:
    """Record that the forum shows these objects and, with `fresh_at`, that earlier answers about them are void."""
    rows = [Sighting(kind=kind, object_id=pk, seen_at=timezone.now(), fresh_at=fresh_at) for pk in sorted(set(ids))]
    changed = ["seen_at", "fresh_at"] if fresh_at else ["seen_at"]
    Sighting.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["kind", "object_id"], update_fields=changed
    )
