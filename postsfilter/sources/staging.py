"""A source's records, checked and held on disk. They may arrive in any order, and leave in order of id."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from postsfilter.extensions.registry import registry
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID
from postsfilter.sources.errors import SourceError
from postsfilter.sources.records import CORE_TYPES, ForumRecord, PostRecord, TopicRecord
from postsfilter.sources.scratch import scratch_database

Record = TypeVar("Record")


class Staging:
    def __init__(self) -> None:
        self.summary = Summary()
        self.forum = ForumRecord(format=1)
        # The latest event in the source, which tells an older export from a newer.
        self.as_of: datetime | None = None
        # When its data was captured, where that is known.
        self.taken_at: datetime | None = None
        self._reserved_id: SourceError | None = None
        self.shapes = CORE_TYPES | {name: each.shape for name, each in registry.record_types.items()}
        self._names = {shape: name for name, shape in self.shapes.items()}
        self._tables = {shape: f"t{number}" for number, shape in enumerate(self._names)}
        self._started = datetime.now(UTC)
        self._database = scratch_database()
        for table in self._tables.values():
            self._database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, line, topic, number, body)")
        self._database.execute(f"CREATE UNIQUE INDEX slots ON {self._tables[PostRecord]} (topic, number)")

    def close(self) -> None:
        self._database.close()

    def build(self, shape: type[Record], fields: dict[str, Any], file: str, line: int | None) -> Record:
        """A record from its fields, of which a None counts as left out. Numbers and flags may be in quotes."""
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "it lacks").replace("`$.", "`")
            raise SourceError.at(file, line, f"this {self._names[shape]} cannot be read: {cause}.") from None

    def add(self, shape: type[Any], fields: dict[str, Any], file: str, line: int | None = None) -> None:
        record = self.build(shape, fields, file, line)
        record_id = record.id if shape in CORE_TYPES.values() else None
        slot = (record.topic, record.number) if shape is PostRecord else (None, None)
        try:
            self._database.execute(
                f"INSERT INTO {self._tables[shape]} VALUES (?, ?, ?, ?, ?)",
                (record_id, line, *slot, msgspec.msgpack.encode(record)),
            )
        except OverflowError:
            raise SourceError.at(file, line, "a number is too large.") from None
        except sqlite3.IntegrityError:
            raise SourceError.at(file, line, self._describe_repeat(shape, record)) from None
        if record_id is not None and record_id >= FIRST_LOCAL_ID and self._reserved_id is None:
            cause = f"the id {record_id} is too large: those from {FIRST_LOCAL_ID:,} up are for what is made here."
            self._reserved_id = SourceError.at(file, line, cause)
        if shape in (PostRecord, TopicRecord) and record.id < FIRST_LOCAL_ID:
            self.saw_time(record.created_at)
            if shape is PostRecord and not record.local_fields:
                self.saw_time(record.updated_at)

    def add_made(self, record: Any, file: str) -> None:
        """Add a record that a plugin has made."""
        self.add(type(record), msgspec.to_builtins(record, builtin_types=[datetime]), file)

    def saw_time(self, moment: datetime | None) -> None:
        # A post dated in the future would make every later export look older.
        if moment and moment <= self._started and (self.as_of is None or moment > self.as_of):
            self.as_of = moment

    def records(self, shape: type[Record]) -> Iterator[Record]:
        decoder = msgspec.msgpack.Decoder(shape)
        for (body,) in self._database.execute(f"SELECT body FROM {self._tables[shape]} ORDER BY id"):
            yield decoder.decode(body)

    def count(self, shape: type) -> int:
        return int(self._database.execute(f"SELECT COUNT(*) FROM {self._tables[shape]}").fetchone()[0])

    def ids(self, shape: type, among: Iterable[int] | None = None) -> set[int]:
        where = "" if among is None else f"WHERE id IN ({','.join(str(int(each)) for each in among)})"
        return {row[0] for row in self._database.execute(f"SELECT id FROM {self._tables[shape]} {where}")}

    def finish(self) -> None:
        """The checks that need the whole source."""
        # Only our own exports, which have an end record, hold local rows.
        if self._reserved_id and not self.forum.has_end:
            raise self._reserved_id
        posts, topics = self._tables[PostRecord], self._tables[TopicRecord]
        dropped = self._database.execute(f"DELETE FROM {posts} WHERE topic NOT IN (SELECT id FROM {topics})")
        self.summary.note("posts of an absent topic, left out", dropped.rowcount)

    def _describe_repeat(self, shape: type, record: Any) -> str:
        table = self._tables[shape]
        if same_id := self._database.execute(f"SELECT line FROM {table} WHERE id = ?", [record.id]).fetchone():
            return f"{self._names[shape]} {record.id} is there already, on line {same_id[0]}."
        query = f"SELECT line FROM {table} WHERE topic = ? AND number = ?"
        (line,) = self._database.execute(query, [record.topic, record.number]).fetchone()
        return f"topic {record.topic} has a post number {record.number} already, on line {line}."
