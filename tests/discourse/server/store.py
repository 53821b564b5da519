"""The state, in one SQLite file that threads and processes share."""

import functools
import json
import sqlite3
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.discourse.server import schema
from tests.discourse.server.dialect import Dialect
from tests.discourse.server.settings import Settings
from tests.discourse.server.text import Time, to_time

sqlite3.register_converter(schema.SQLITE_TYPES["flag"], lambda value: value != b"0")
sqlite3.register_converter(schema.SQLITE_TYPES["time"], lambda value: Time(value.decode()))


def atomic(method):
    @functools.wraps(method)
    def in_transaction(store, *args, **kwargs):
        with store.transaction():
            return method(store, *args, **kwargs)

    return in_transaction


def sql_list(ids):
    return f"({', '.join(str(int(each)) for each in ids)})"


def _where(conditions):
    return " AND ".join(f'"{column}" IS ?' for column in conditions) or "true"


class Store:
    def __init__(self, path=":memory:"):
        self.path = path
        self._lock = threading.RLock()
        self.connection = sqlite3.connect(
            path, timeout=60, isolation_level=None, check_same_thread=False, detect_types=sqlite3.PARSE_DECLTYPES
        )
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA synchronous = OFF")
        self.connection.execute("PRAGMA journal_mode = WAL")

    def close(self):
        with self._lock:
            self.connection.close()

    def copy(self, path=":memory:"):
        twin = type(self)(path)
        with self._lock:
            self.connection.backup(twin.connection)
        return twin

    @contextmanager
    def transaction(self):
        with self._lock:
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield

    def rows(self, sql, *values):
        with self._lock:
            return self.connection.execute(sql, values).fetchall()

    execute = rows

    def column(self, sql, *values):
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql, *values):
        return next(iter(self.column(sql, *values)), None)

    def where(self, table, /, **conditions):
        return self.rows(f"SELECT * FROM {table} WHERE {_where(conditions)} ORDER BY rowid", *conditions.values())

    def find(self, table, /, **conditions):
        return next(iter(self.where(table, **conditions)), None)

    def get(self, table, row_id):
        if (row := self.find(table, id=row_id)) is None:
            raise LookupError(f"{table} has no row {row_id!r}.")
        return row

    @atomic
    def insert(self, table, /, **values):
        if table in schema.TABLES:
            values["created_at"] = values["updated_at"] = values.get("created_at") or self.tick()
        columns, marks = ", ".join(f'"{column}"' for column in values), ", ".join("?" * len(values))
        return self.connection.execute(
            f"INSERT INTO {table} ({columns}) VALUES ({marks})", [*values.values()]
        ).lastrowid

    @atomic
    def update(self, table, row_id, /, touch=True, **values):
        self.get(table, row_id)
        if touch:
            values["updated_at"] = self.tick()
        assignments = ", ".join(f'"{column}" = ?' for column in values)
        self.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", *values.values(), row_id)

    def delete(self, table, /, **conditions):
        self.execute(f"DELETE FROM {table} WHERE {_where(conditions)}", *conditions.values())

    def config(self, name, default=None):
        text = self.value("SELECT value FROM _config WHERE name = ?", name)
        return default if text is None else json.loads(text)

    def configure(self, **values):
        for name, value in values.items():
            self.execute("REPLACE INTO _config VALUES (?, ?)", name, json.dumps(value))

    @property
    def dialect(self):
        return _parse_dialect(self.value("SELECT value FROM _config WHERE name = 'dialect'"))

    @property
    def settings(self):
        return Settings(self.rows("SELECT name, value FROM site_settings"))

    def now(self, seconds_ahead=0):
        return to_time(datetime.now(UTC) + timedelta(seconds=self.config("clock_offset", 0) + seconds_ahead))

    @atomic
    def tick(self):
        """The time of a change, which is always later than that of the one before."""
        after_last = datetime.fromisoformat(self.config("last_tick", "2000-01-01")) + timedelta(milliseconds=1)
        time = max(self.now(), to_time(after_last))
        self.configure(last_tick=time)
        return time

    @atomic
    def advance_clock(self, seconds):
        self.configure(clock_offset=self.config("clock_offset", 0) + seconds)


@functools.cache
def _parse_dialect(text):
    fields = json.loads(text)
    return Dialect(**fields | {"plugins": tuple(fields["plugins"])})
