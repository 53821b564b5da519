"""Telling a dead process from a busy one, so that its runs are taken over."""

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
    """On SQLite: beside the forum's file, so that an import's lock does not hold the engine up."""
    folder = Path(f"{forum_connection().settings_dict['NAME']}.engine")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _lock_of(executor_id: str) -> FileLock:
    return FileLock(engine_folder() / f"{executor_id}.lock", timeout=0, thread_local=False)


def _timeout() -> timedelta:
    return timedelta(seconds=conf.number("POSTSFILTER_WORKER_TIMEOUT_SECONDS"))


def is_alive(executor_id: str) -> bool:
    if forum_connection().vendor != "sqlite":
        # By the database's clock, as workers' clocks may differ.
        return Heartbeat.objects.filter(executor_id=executor_id, seen_at__gt=Now() - _timeout()).exists()
    try:
        with _lock_of(executor_id):
            Path(_lock_of(executor_id).lock_file).unlink(missing_ok=True)
    except Timeout:
        return True
    return False


def is_any_alive() -> bool:
    if forum_connection().vendor == "sqlite":
        return any(is_alive(path.stem) for path in engine_folder().glob("*.lock"))
    return any(map(is_alive, Heartbeat.objects.values_list("executor_id", flat=True)))


def turns_out_dead(executor_id: str) -> bool:
    """Waits, if need be, until its heartbeat either moves or has run out."""
    beats = Heartbeat.objects.filter(executor_id=executor_id).values_list("seen_at", flat=True)
    first = beats.first()
    while is_alive(executor_id):
        if first is None or beats.first() != first:
            return False
        time.sleep(0.2)
    return True


@contextmanager
def alive(executor_id: str) -> Iterator[None]:
    """A heartbeat on PostgreSQL. On SQLite an import would block that, and a file lock says it at once."""
    if forum_connection().vendor == "sqlite":
        with _lock_of(executor_id):
            yield
        Path(_lock_of(executor_id).lock_file).unlink(missing_ok=True)
        return
    stopping = Event()

    def beat() -> None:
        Heartbeat.objects.update_or_create(executor_id=executor_id, defaults={"seen_at": Now()})

    def keep_beating() -> None:
        while not stopping.wait(_timeout().total_seconds() / 5):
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
        # Without the database, the heartbeat runs out by itself.
        with suppress(DatabaseError, InterfaceError):
            close_if_broken()
            Heartbeat.objects.filter(executor_id=executor_id).delete()
