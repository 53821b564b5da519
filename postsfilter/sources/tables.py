"""A source's own tables, as text, held on disk until all that they refer to has been read."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import msgspec

from postsfilter.extensions.registry import registry
from postsfilter.language.problems import quote
from postsfilter.sources.errors import SourceError
from postsfilter.sources.scratch import scratch_database
from postsfilter.sources.spellings import parse_saved_time
from postsfilter.sources.staging import Staging

Parsed = TypeVar("Parsed")


def _parse_flag(text: str) -> bool:
    return ("f", "false", "0", "t", "true", "1").index(text.strip().lower()) > 2


@dataclass(frozen=True)
class Row:
    """One row. A column that is absent, NULL or empty reads as None; a damaged one stops the import."""

    values: Mapping[str, str | None]
    file: str
    line: int

    def text(self, column: str) -> str | None:
        return self.values.get(column) or None

    def integer(self, column: str) -> int | None:
        return self._parsed(column, int, "a whole number")

    def id(self, column: str = "id") -> int:
        """A whole number that must be there."""
        number = self.integer(column)
        if number is None:
            raise SourceError.at(self.file, self.line, f"the row has no {column}.")
        return number

    def number(self, column: str) -> float | None:
        number = self._parsed(column, float, "a number")
        return number if number is not None and math.isfinite(number) else None

    def time(self, column: str) -> datetime | None:
        text = self.values.get(column)
        try:
            return parse_saved_time(text) if text else None
        except ValueError as error:
            raise SourceError.at(self.file, self.line, f"{column} {error}.") from None

    def flag(self, column: str) -> bool | None:
        return self._parsed(column, _parse_flag, "t or f")

    def _parsed(self, column: str, parse: Callable[[str], Parsed], expected: str) -> Parsed | None:
        text = self.values.get(column)
        try:
            return parse(text) if text else None
        except ValueError:
            raise SourceError.at(self.file, self.line, f"{column} is {quote(str(text))}, not {expected}.") from None


class Tables:
    """Keeps only the columns that the core or a plugin has asked for."""

    def __init__(self, source: str, core_columns: Mapping[str, Sequence[str]]) -> None:
        self._readers = [reader for reader in registry.table_readers if reader.source == source]
        self.wanted: dict[str, set[str]] = {}
        for columns in (core_columns, *(reader.columns for reader in self._readers)):
            for table, names in columns.items():
                self.wanted.setdefault(table, set()).update(names)
        self._files: dict[str, str] = {}
        self._stores = {table: f"t{number}" for number, table in enumerate(self.wanted)}
        self._database = scratch_database()
        for store in self._stores.values():
            self._database.execute(f"CREATE TABLE {store} (line, body)")

    def close(self) -> None:
        self._database.close()

    def declare(self, table: str, file: str) -> None:
        """The source has this table, with or without rows."""
        self._files[table] = file

    def __contains__(self, table: str) -> bool:
        return table in self._files

    def add(self, table: str, values: Mapping[str, str | None], line: int) -> int:
        """Returns the row's place, for `get`."""
        wanted = self.wanted[table]
        body = msgspec.msgpack.encode({name: value for name, value in values.items() if name in wanted})
        added = self._database.execute(f"INSERT INTO {self._stores[table]} VALUES (?, ?)", (line, body))
        return added.lastrowid or 0

    def rows(self, table: str) -> Iterator[Row]:
        """The rows of a table. There are none where the source lacks it."""
        if table in self:
            for line, body in self._database.execute(f"SELECT line, body FROM {self._stores[table]}"):
                yield Row(msgspec.msgpack.decode(body), self._files[table], line)

    def get(self, table: str, place: int) -> Row:
        query = f"SELECT line, body FROM {self._stores[table]} WHERE rowid = ?"
        line, body = self._database.execute(query, [place]).fetchone()
        return Row(msgspec.msgpack.decode(body), self._files[table], line)

    def stage_plugin_records(self, staging: Staging, file: str) -> None:
        for reader in self._readers:
            for record in reader.read(self):
                staging.add_made(record, file)
