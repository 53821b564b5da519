"""Hands the API's topics and posts to plugins' table readers, as the rows of the source `discourse_api`."""

from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec

from postsfilter.discourse.sync.session import Record, Session
from postsfilter.extensions.registry import registry
from postsfilter.sources.tables import Tables

_SOURCE = "discourse_api"


def build_records(session: Session, topics: Iterable[Any] = (), posts: Iterable[Any] = ()) -> list[Record]:
    with closing(Tables(_SOURCE, {})) as tables:
        for table, objects in (("topics", topics), ("posts", posts)):
            if columns := tables.columns.get(table):
                tables.declare(table, f"{session.state.url}, {table}")
                for fields in objects:
                    tables.add(table, {column: _read_column(fields, column) for column in columns}, 0)
        type_names = {record_type.shape: name for name, record_type in registry.record_types.items()}
        return [
            {"type": type_names[type(record)], **msgspec.to_builtins(record, builtin_types=[datetime])}
            for record in tables.read_plugin_records()
        ]


def digest(topic: Any) -> str:
    """Sum up the fields of a listed topic that plugins ask for. If it changes, the topic's posts are read again."""
    readers = (reader for reader in registry.table_readers if reader.source == _SOURCE)
    columns = sorted({column for reader in readers for column in reader.columns.get("topics", ())})
    return blake2b(repr([_read_column(topic, column) for column in columns]).encode(), digest_size=8).hexdigest()


def _read_column(value: Any, column: str) -> str | None:
    """A dot in a column's name leads into a nested object."""
    for key in column.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
