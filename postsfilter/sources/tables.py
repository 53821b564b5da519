"""Keeps a source's own tables on disk, as text, because a row may refer to one that is read later."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import msgspec

from postsfilter.extensions.registry import registry
from postsfilter.language.problems import quote
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import parse_timestamp
from postsfilter.sources.staging import Staging, open_temporary_database

Parsed = TypeVar("Parsed")

_FLAGS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


@dataclass(frozen=True)
class Row:
    """A row of a source's table. An absent, NULL or empty column reads as None; a damaged one stops the import."""

    values: Mapping[str, str | None]
    file: str
    line: int

    def text(self, column: str) -> str | None:
        return self.values.get(column) or None

    def integer(self, column: str) -> int | None:
        return self._parse(column, int, "a whole number")

    def count(self, column: str) -> int | None:
        """Return a whole number, or 0 for a counter that has drifted below that."""
        number = self.integer(column)
        return number and max(number, 0)

    def id(self, column: str = "id") -> int:
        """Return a whole number, which the row must have."""
        number = self.integer(column)
        if number is None:
            raise SourceError.at(self.file, self.line, f"the row has no {column}.")
        return number

    def number(self, column: str) -> float | None:
        number = self._parse(column, float, "a number")
        return number if number is not None and math.isfinite(number) else None

    def time(self, column: str) -> datetime | None:
        text = self.values.get(column)
        try:
            return parse_timestamp(text) if text else None
        except ValueError as error:
            raise SourceError.at(self.file, self.line, f"{column} {error}.") from None

    def flag(self, column: str) -> bool | None:
        return self._parse(column, lambda text: _FLAGS[text.strip().lower()], "t or f")

    def _parse(self, column: str, parse: Callable[[str], Parsed], expected: str) -> Parsed | None:
        text = self.values.get(column)
        try:
            return parse(text) if text else None
        except (ValueError, KeyError):
            raise SourceError.at(self.file, self.line, f"{column} is {quote(str(text))}, not {expected}.") from None


class Tables:
    """A source's tables, with only the columns that the core or a plugin has asked for."""

    def __init__(self, source: str, core_columns: Mapping[str, Sequence[str]]) -> None:
        self._readers = [reader for reader in registry.table_readers if reader.source == source]
        self.columns: dict[str, set[str]] = {}
        for columns in (core_columns, *(reader.columns for reader in self._readers)):
            for table, names in columns.items():
                self.columns.setdefault(table, set()).update(names)
        self._files: dict[str, str] = {}
        self._sql_tables = {table: f"t{number}" for number, table in enumerate(self.columns)}
        self._database = open_temporary_database()
        for sql_table in self._sql_tables.values():
            self._database.execute(f"CREATE TABLE {sql_table} (line, body)")

    def close(self) -> None:
        self._database.close()

    def declare(self, table: str, file: str) -> None:
        """Record that the source has this table, even if it has no rows."""
        self._files[table] = file

    def __contains__(self, table: str) -> bool:
        return table in self._files

    def add(self, table: str, values: Mapping[str, str | None], line: int) -> int:
        """Add a row, and return the id by which `get` finds it."""
        columns = self.columns[table]
        body = msgspec.msgpack.encode({name: value for name, value in values.items() if name in columns})
        cursor = self._database.execute(f"INSERT INTO {self._sql_tables[table]} VALUES (?, ?)", (line, body))
        return cursor.lastrowid or 0

    def rows(self, table: str) -> Iterator[Row]:
        """Yield the rows of a table, or nothing if the source lacks it."""
        if table in self:
            for line, body in self._database.execute(f"SELECT line, body FROM {self._sql_tables[table]}"):
                yield Row(msgspec.msgpack.decode(body), self._files[table], line)

    def get(self, table: str, row_id: int) -> Row:
        query = f"SELECT line, body FROM {self._sql_tables[table]} WHERE rowid = ?"
        line, body = self._database.execute(query, [row_id]).fetchone()
        return Row(msgspec.msgpack.decode(body), self._files[table], line)

    def stage_plugin_records(self, staging: Staging, file: str) -> None:
        for record in self.read_plugin_records():
            staging.add(type(record), msgspec.to_builtins(record, builtin_types=[datetime]), file)

    def read_plugin_records(self) -> Iterator[object]:
        for reader in self._readers:
            yield from reader.read(self)
