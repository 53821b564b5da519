"""Checks a source's records, and keeps them in a temporary database until they are loaded."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import fields as get_fields

from postsfilter.extensions.registry import registry
from postsfilter.extensions.summary import Summary
from postsfilter.language.problems import quote
from postsfilter.models import FIRST_LOCAL_ID
from postsfilter.sources.cleaning import clean_fields, replace_unstorable
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.records import (
    CORE_TYPES,
    FORMAT,
    DeletionRecord,
    EndRecord,
    ForumRecord,
    PostRecord,
    TopicRecord,
)

Record = TypeVar("Record")


class _StagedRow(NamedTuple):
    id: int | None
    line: int | None
    topic: int | None
    number: int | None
    # Not a bool, which sqlite3 binds more slowly.
    deleted: int
    body: bytes | None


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

    def __init__(self, is_partial: bool = False) -> None:
        # Whether these are only some of the forum's records, so that a record's absence means nothing.
        self.is_partial = is_partial
        self.summary = Summary(is_partial=is_partial)
        self.forum = ForumRecord(format=FORMAT)
        self.named_forum_fields: set[str] = set()
        self.has_forum_record = self._has_end_record = False
        # The time of the latest event in the source, which tells an older export from a newer one.
        self.as_of: datetime | None = None
        # When the source's data was captured, if that is known.
        self.captured_at: datetime | None = None
        # The name of the source that keeps the mirror current by itself, if these records come from one.
        self.live_source = ""
        self._reserved_id_error: SourceError | None = None
        self.record_classes = get_record_classes()
        self._type_matcher = NameMatcher(self.record_classes)
        self._type_names = {record_class: name for name, record_class in self.record_classes.items()}
        self._tables = {record_class: f"t{number}" for number, record_class in enumerate(self._type_names)}
        self._started_at = datetime.now(UTC)
        self._database = open_temporary_database()
        for table in self._tables.values():
            # A deletion, which only a partial import has, is a row without a body.
            self._database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, line, topic, number, deleted, body)")
        self._database.execute(f"CREATE UNIQUE INDEX slots ON {self._tables[PostRecord]} (topic, number)")

    @property
    def describes_forum(self) -> bool:
        return self.has_forum_record or self.forum != ForumRecord(format=FORMAT)

    def close(self) -> None:
        self._database.close()

    def add_record(self, record: Mapping[str, Any], line: int | None = None) -> None:
        """Add a record from a plugin's source. It has the form of an archive's line."""
        if not isinstance(record, Mapping) or not all(isinstance(name, str) for name in record):
            raise SourceError.at(self.summary.source, line, "each record must be a dictionary whose keys are strings.")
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
        is_core = record_class in CORE_TYPES.values()
        try:
            record = self._validate(record_class, fields, file, line)
        except SourceError as error:
            if not (is_core and _is_bare_deletion(record_class, fields)):
                raise
            if not self.is_partial:
                raise SourceError(f"{error} If the source holds only changes, add --partial.") from None
            record_id = self._validate(record_class, fields, file, line, shape=DeletionRecord).id
            self._insert(record_class, _StagedRow(record_id, line, None, None, True, None), file)
            return
        topic, number = (record.topic, record.number) if record_class is PostRecord else (None, None)
        record_id, deleted = (record.id, record.deleted) if is_core else (None, False)
        try:
            body = msgspec.msgpack.encode(record)
            self._insert(record_class, _StagedRow(record_id, line, topic, number, int(deleted), body), file)
        except OverflowError:
            raise SourceError.at(file, line, "a number is too large.") from None
        if record_class in (PostRecord, TopicRecord) and record.id < FIRST_LOCAL_ID:
            self.advance_as_of(record.created_at)
            if record_class is PostRecord and not record.local_fields:
                self.advance_as_of(record.updated_at)

    def _insert(self, record_class: type, row: _StagedRow, file: str) -> None:
        table = self._tables[record_class]
        try:
            self._database.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?)", row)
        except sqlite3.IntegrityError:
            same = self._database.execute(f"SELECT 1 FROM {table} WHERE id = ? AND body IS ?", [row.id, row.body])
            if not (self.is_partial and same.fetchone()):
                raise SourceError.at(file, row.line, self._describe_duplicate(record_class, row)) from None
        if row.id is not None and row.id >= FIRST_LOCAL_ID and self._reserved_id_error is None:
            cause = f"the id {row.id} is too large: those from {FIRST_LOCAL_ID:,} up are for what is made here."
            self._reserved_id_error = SourceError.at(file, row.line, cause)

    def advance_as_of(self, moment: datetime | None) -> None:
        # A time in the future is ignored, because it would make every later export look older.
        if moment and moment <= self._started_at and (self.as_of is None or moment > self.as_of):
            self.as_of = moment

    def records(self, record_class: type[Record]) -> Iterator[Record]:
        decoder = msgspec.msgpack.Decoder(record_class)
        for (body,) in self._select("body", record_class, "body NOTNULL ORDER BY id"):
            yield decoder.decode(body)

    def count(self, record_class: type) -> int:
        return int(self._database.execute(f"SELECT COUNT(*) FROM {self._tables[record_class]}").fetchone()[0])

    def ids(self, record_class: type, among: Iterable[int] | None = None) -> set[int]:
        """Return the ids of the whole records."""
        return {pk for (pk,) in self._select("id", record_class, f"{_among(among)} AND body NOTNULL")}

    def live_ids(self, record_class: type, among: Iterable[int]) -> set[int]:
        """Return the ids of the records that are not deleted, and not in a deleted topic."""
        topics = self._tables[TopicRecord]
        in_deleted_topic = f"EXISTS (SELECT 1 FROM {topics} parent WHERE parent.id = record.topic AND parent.deleted)"
        condition = f"{_among(among)} AND NOT deleted AND NOT {in_deleted_topic}"
        return {pk for (pk,) in self._select("id", record_class, condition)}

    def deleted_ids(self, record_class: type) -> set[int]:
        """Return the ids of the deletions that came without the rest of their record."""
        return {pk for (pk,) in self._select("id", record_class, "body ISNULL")}

    def topic_ids_of_posts(self) -> set[int]:
        return {pk for (pk,) in self._select("DISTINCT topic", PostRecord, "topic NOTNULL")}

    def refuse_posts_in(self, absent_topic_id: int) -> None:
        """Raise SourceError for a post whose topic is nowhere. A deleted one needs none, and becomes a deletion."""
        in_topic = f"topic = {int(absent_topic_id)}"
        if post := self._select("id, line", PostRecord, f"{in_topic} AND NOT deleted ORDER BY line").fetchone():
            cause = f"post {post[0]} is in topic {absent_topic_id}, which is neither given nor in the database."
            raise SourceError.at(self.summary.source, post[1], cause)
        self._database.execute(f"UPDATE {self._tables[PostRecord]} SET topic = NULL, body = NULL WHERE {in_topic}")

    def _select(self, columns: str, record_class: type, condition: str) -> sqlite3.Cursor:
        return self._database.execute(f"SELECT {columns} FROM {self._tables[record_class]} record WHERE {condition}")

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
        if self.is_partial:
            return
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
        self.named_forum_fields = set(fields)
        self.advance_as_of(self.forum.as_of)

    def _validate(
        self, record_class: type, fields: dict[str, Any], file: str, line: int | None, shape: type | None = None
    ) -> Any:
        """Build a record, or only `shape`. None counts as absent, and numbers and flags may be strings."""
        present = {name: value for name, value in fields.items() if value is not None}
        try:
            return msgspec.convert(present, shape or record_class, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "it lacks").replace("`$.", "`")
            raise SourceError.at(
                file, line, f"this {self._type_names[record_class]} cannot be read: {cause}."
            ) from None

    def _describe_duplicate(self, record_class: type, row: _StagedRow) -> str:
        if earlier := self._select("line", record_class, f"id = {row.id}").fetchone():
            problem = f"{self._type_names[record_class]} {row.id} is there already"
        else:
            earlier = self._select("line", record_class, f"topic = {row.topic} AND number = {row.number}").fetchone()
            problem = f"topic {row.topic} has a post number {row.number} already"
        return f"{problem}, on line {earlier[0]}." if earlier[0] else f"{problem}."


def _among(ids: Iterable[int] | None) -> str:
    return "TRUE" if ids is None else f"id IN ({','.join(str(int(record_id)) for record_id in ids)})"


def _is_bare_deletion(record_class: type[msgspec.Struct], fields: dict[str, Any]) -> bool:
    """Whether a record says that it is deleted, and lacks a field that a whole record needs."""
    try:
        is_deleted = msgspec.convert(fields.get("deleted", False), bool, strict=False)
    except msgspec.ValidationError:
        return False
    return is_deleted and any(field.required and fields.get(field.name) is None for field in get_fields(record_class))
