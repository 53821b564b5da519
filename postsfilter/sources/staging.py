"""Checks a source's records, and keeps them in a temporary database until they are loaded."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from postsfilter.extensions.registry import registry
from postsfilter.extensions.summary import Summary
from postsfilter.language.problems import quote
from postsfilter.models import FIRST_LOCAL_ID
from postsfilter.sources.cleaning import clean_fields, replace_unstorable
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.records import CORE_TYPES, FORMAT, EndRecord, ForumRecord, PostRecord, TopicRecord

Record = TypeVar("Record")


def open_temporary_database() -> sqlite3.Connection:
    """SQLite unlinks this private file as it opens it, so not even a killed import leaves it behind."""
    database = sqlite3.connect("")
    database.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000")
    return database


def get_record_classes() -> dict[str, type[Any]]:
    """Return the class of each record type by its name, plugins' types included."""
    return CORE_TYPES | {name: record_type.shape for name, record_type in registry.record_types.items()}


class Staging:
    """The records of one import. They may be added in any order, and are read back in order of id."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.forum = ForumRecord(format=FORMAT)
        self.has_forum_record = self._has_end_record = False
        # The time of the latest event in the source, which tells an older export from a newer one.
        self.as_of: datetime | None = None
        # When the source's data was captured, if that is known.
        self.captured_at: datetime | None = None
        self._reserved_id_error: SourceError | None = None
        self.record_classes = get_record_classes()
        self._type_matcher = NameMatcher(self.record_classes)
        self._type_names = {record_class: name for name, record_class in self.record_classes.items()}
        self._tables = {record_class: f"t{number}" for number, record_class in enumerate(self._type_names)}
        self._started_at = datetime.now(UTC)
        self._database = open_temporary_database()
        for table in self._tables.values():
            self._database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, line, topic, number, body)")
        self._database.execute(f"CREATE UNIQUE INDEX slots ON {self._tables[PostRecord]} (topic, number)")

    def close(self) -> None:
        self._database.close()

    def add_record(self, record: Mapping[str, Any], line: int | None = None) -> None:
        """Add a record from a plugin's source. It has the form of an archive's line."""
        if not isinstance(record.get("type"), str):
            raise SourceError.at(self.summary.source, line, 'each record must have a "type".')
        self.add_storable_record(replace_unstorable(record, self.summary), line)

    def add_storable_record(self, record: dict[str, Any], line: int | None) -> None:
        """Add a record in the form of an archive's line, which is known to have a type and no unstorable text."""
        type_name = self._type_matcher.find(record["type"])
        if type_name is None:
            self.summary.note(f"records of the unknown type {quote(record['type'])}, left out")
            return
        record_class = self.record_classes[type_name]
        fields = clean_fields(record, type_name, record_class, self.summary, line)
        if record_class is ForumRecord:
            self._set_forum(fields, self.summary.source, line)
        elif record_class is EndRecord:
            self._has_end_record = True
        else:
            self.add(record_class, fields, self.summary.source, line)

    def add(self, record_class: type[Any], fields: dict[str, Any], file: str, line: int | None = None) -> None:
        """Validate and add a record whose fields are already named, and times parsed, as its class has them."""
        record = self._validate(record_class, fields, file, line)
        record_id = record.id if record_class in CORE_TYPES.values() else None
        topic_and_number = (record.topic, record.number) if record_class is PostRecord else (None, None)
        try:
            self._database.execute(
                f"INSERT INTO {self._tables[record_class]} VALUES (?, ?, ?, ?, ?)",
                (record_id, line, *topic_and_number, msgspec.msgpack.encode(record)),
            )
        except OverflowError:
            raise SourceError.at(file, line, "a number is too large.") from None
        except sqlite3.IntegrityError:
            raise SourceError.at(file, line, self._describe_duplicate(record)) from None
        if record_id is not None and record_id >= FIRST_LOCAL_ID and self._reserved_id_error is None:
            cause = f"the id {record_id} is too large: those from {FIRST_LOCAL_ID:,} up are for what is made here."
            self._reserved_id_error = SourceError.at(file, line, cause)
        if record_class in (PostRecord, TopicRecord) and record.id < FIRST_LOCAL_ID:
            self.advance_as_of(record.created_at)
            if record_class is PostRecord and not record.local_fields:
                self.advance_as_of(record.updated_at)

    def advance_as_of(self, moment: datetime | None) -> None:
        # A time in the future is ignored, because it would make every later export look older.
        if moment and moment <= self._started_at and (self.as_of is None or moment > self.as_of):
            self.as_of = moment

    def records(self, record_class: type[Record]) -> Iterator[Record]:
        decoder = msgspec.msgpack.Decoder(record_class)
        for (body,) in self._database.execute(f"SELECT body FROM {self._tables[record_class]} ORDER BY id"):
            yield decoder.decode(body)

    def count(self, record_class: type) -> int:
        return int(self._database.execute(f"SELECT COUNT(*) FROM {self._tables[record_class]}").fetchone()[0])

    def ids(self, record_class: type, among: Iterable[int] | None = None) -> set[int]:
        where = "" if among is None else f"WHERE id IN ({','.join(str(int(record_id)) for record_id in among)})"
        return {row[0] for row in self._database.execute(f"SELECT id FROM {self._tables[record_class]} {where}")}

    def check_end_record(self, last_line: int | None = None) -> None:
        if self.forum.has_end and not self._has_end_record:
            cause = 'the archive is cut off: its {"type": "end"} line is missing.'
            raise SourceError.at(self.summary.source, last_line, cause)

    def finish(self) -> None:
        """Run the checks that need the whole source."""
        self.check_end_record()
        # Only our own exports, which have an end record, may hold the ids of local rows.
        if self._reserved_id_error and not self.forum.has_end:
            raise self._reserved_id_error
        posts, topics = self._tables[PostRecord], self._tables[TopicRecord]
        dropped = self._database.execute(f"DELETE FROM {posts} WHERE topic NOT IN (SELECT id FROM {topics})")
        self.summary.note("posts of an absent topic, left out", dropped.rowcount)

    def _set_forum(self, fields: dict[str, Any], file: str, line: int | None) -> None:
        if self.has_forum_record:
            raise SourceError.at(file, line, "an archive holds one forum, and this is a second.")
        self.forum = self._validate(ForumRecord, fields, file, line)
        if self.forum.format != FORMAT:
            raise SourceError.at(
                file, line, f"the archive has format {self.forum.format}; this version reads {FORMAT}."
            )
        self.has_forum_record = True
        self.advance_as_of(self.forum.as_of)

    def _validate(self, record_class: type[Record], fields: dict[str, Any], file: str, line: int | None) -> Record:
        """Build a record. A field that is None counts as absent, and numbers and flags may be strings."""
        present = {name: value for name, value in fields.items() if value is not None}
        try:
            return msgspec.convert(present, record_class, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "it lacks").replace("`$.", "`")
            raise SourceError.at(
                file, line, f"this {self._type_names[record_class]} cannot be read: {cause}."
            ) from None

    def _describe_duplicate(self, record: Any) -> str:
        select_line = f"SELECT line FROM {self._tables[type(record)]}"
        if earlier := self._database.execute(f"{select_line} WHERE id = ?", [record.id]).fetchone():
            problem = f"{self._type_names[type(record)]} {record.id} is there already"
        else:
            query = f"{select_line} WHERE topic = ? AND number = ?"
            earlier = self._database.execute(query, [record.topic, record.number]).fetchone()
            problem = f"topic {record.topic} has a post number {record.number} already"
        return f"{problem}, on line {earlier[0]}." if earlier[0] else f"{problem}."
