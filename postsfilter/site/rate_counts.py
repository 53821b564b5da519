"""Counting rate limits across the site's processes and machines, with one statement for each request.

On PostgreSQL the table is unlogged, so a count waits for no disk. On SQLite it is in a file of its own, because an
import holds the forum's file for minutes.
"""

import random
import sqlite3
import threading
import time
from contextlib import suppress
from typing import Any, cast

from django.db import DatabaseError, connection
from filelock import FileLock

from postsfilter.auth.rate_limits import WINDOW_SECONDS, CacheCounter
from postsfilter.site import environment

_TABLE = "postsfilter_site_ratecount"
_SQLITE_SETUP = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS {_TABLE} (key TEXT PRIMARY KEY, used INTEGER NOT NULL, ends_at REAL NOT NULL);
"""
_ADD = f"""
    INSERT INTO {_TABLE} AS old VALUES (%s, 1, %s) ON CONFLICT (key) DO UPDATE SET
        used = CASE WHEN old.ends_at > %s THEN old.used + 1 ELSE 1 END,
        ends_at = CASE WHEN old.ends_at > %s THEN old.ends_at ELSE excluded.ends_at END
    RETURNING used, ends_at
"""
_SUBTRACT = f"UPDATE {_TABLE} SET used = used - 1 WHERE key = %s AND used > 0"
_PRUNE = f"DELETE FROM {_TABLE} WHERE ends_at < %s"
# The share of new minutes at which those that have ended are deleted.
_PRUNE_CHANCE = 0.01

_thread = threading.local()


class SharedCounter(CacheCounter):
    """While the table cannot be written, as on a replica, each process counts for itself."""

    def add(self, key: str) -> tuple[int, float]:
        now = time.time()
        with suppress(DatabaseError, sqlite3.Error):
            ((used, ends_at),) = _execute(_ADD, key, now + WINDOW_SECONDS, now, now)
            if used == 1 and random.random() < _PRUNE_CHANCE:
                _execute(_PRUNE, now)
            return used, ends_at
        return super().add(key)

    def subtract(self, key: str) -> None:
        try:
            _execute(_SUBTRACT, key)
        except (DatabaseError, sqlite3.Error):
            super().subtract(key)


def _execute(sql: str, *params: Any) -> list[Any]:
    if connection.vendor == "sqlite":
        return _connect_to_sqlite().execute(sql.replace("%s", "?"), params).fetchall()
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall()) if cursor.description else []


def _connect_to_sqlite() -> sqlite3.Connection:
    if not hasattr(_thread, "sqlite"):
        # Two connections cannot turn on the write-ahead log at once.
        path = environment.home_folder() / "rate_counts.sqlite3"
        with FileLock(path.with_suffix(".lock")):
            sqlite = sqlite3.connect(path, isolation_level=None)
            sqlite.executescript(_SQLITE_SETUP)
        _thread.sqlite = sqlite
    return cast("sqlite3.Connection", _thread.sqlite)
