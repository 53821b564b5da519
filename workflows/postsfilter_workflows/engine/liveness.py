"""Telling a dead process from a busy one, so that its runs can be taken over.

On PostgreSQL, each process keeps a `Heartbeat` row fresh. On SQLite an import would block that write, so each process
holds a file lock instead, which the system releases as soon as the process dies.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

from django.db import DatabaseError, InterfaceError, connections
from django.db.models.functions import Now
from filelock import FileLock, Timeout

from postsfilter import conf
from postsfilter.db import close_if_broken, forum_connection
from postsfilter_workflows.models import Heartbeat


def engine_folder() -> Path:
    """On SQLite, the folder of the locks and of DBOS's database, which is separate so that no import blocks it."""
    folder = Path(f"{forum_connection().settings_dict['NAME']}.engine")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _get_lock(executor_id: str) -> FileLock:
    return FileLock(engine_folder() / f"{executor_id}.lock", timeout=0, thread_local=False)


def _heartbeat_timeout() -> timedelta:
    return timedelta(seconds=conf.get_number("POSTSFILTER_WORKER_TIMEOUT_SECONDS"))


def is_alive(executor_id: str) -> bool:
    if forum_connection().vendor != "sqlite":
        # This uses the database's clock, because the workers' clocks may differ.
        return Heartbeat.objects.filter(executor_id=executor_id, seen_at__gt=Now() - _heartbeat_timeout()).exists()
    with suppress(Timeout), _get_lock(executor_id):
        Path(_get_lock(executor_id).lock_file).unlink(missing_ok=True)
        return False
    return True


def is_any_alive() -> bool:
    if forum_connection().vendor == "sqlite":
        return any(is_alive(path.stem) for path in engine_folder().glob("*.lock"))
    return any(map(is_alive, Heartbeat.objects.values_list("executor_id", flat=True)))


def count_workers() -> int:
    """On SQLite one is enough, because they would all wait for one write lock."""
    if forum_connection().vendor == "sqlite":
        return 1
    return max(Heartbeat.objects.filter(seen_at__gt=Now() - _heartbeat_timeout()).count(), 1)


def confirm_dead(executor_id: str) -> bool:
    """Return whether the process is dead, waiting if necessary until its heartbeat is renewed or expires."""
    seen_at = Heartbeat.objects.filter(executor_id=executor_id).values_list("seen_at", flat=True)
    first_seen_at = seen_at.first()
    while is_alive(executor_id):
        if first_seen_at is None or seen_at.first() != first_seen_at:
            return False
        time.sleep(0.2)
    return True


@contextmanager
def mark_alive(executor_id: str) -> Iterator[None]:
    if forum_connection().vendor == "sqlite":
        with _get_lock(executor_id):
            yield
        Path(_get_lock(executor_id).lock_file).unlink(missing_ok=True)
        return
    stopping = Event()

    def beat() -> None:
        Heartbeat.objects.update_or_create(executor_id=executor_id, defaults={"seen_at": Now()})

    def keep_beating() -> None:
        while not stopping.wait(_heartbeat_timeout().total_seconds() / 5):
            try:
                beat()
            except (DatabaseError, InterfaceError):
                connections.close_all()

    beat()
    thread = Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        # If the database is down, the heartbeat expires by itself.
        with suppress(DatabaseError, InterfaceError):
            close_if_broken()
            Heartbeat.objects.filter(executor_id=executor_id).delete()
