"""Starting DBOS in this process, alone or with the chores that make it a worker."""

import logging
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event, Thread

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from django.db import OperationalError, connections
from django.utils import timezone
from filelock import FileLock
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from postsfilter.db import forum_connection, retry_during_outage
from postsfilter_workflows.engine import crashes, dispatch, liveness, notifications, ownership, scheduler, threads
from postsfilter_workflows.services import post_events

logger = logging.getLogger(__name__)

RUNS_AT_ONCE = 4
# DBOS resumes only the runs of its own version. Change this only with the order of `execute_run`'s steps.
_ENGINE_VERSION = "1"
_SECONDS_AFTER_FAILURE = 5


def _start_runs() -> None:
    scheduler.fire_due(timezone.now())
    post_events.start_runs()


# Each has a thread, so that a slow mail server or a long import delays no other.
_CHORES: list[tuple[Callable[[], None], float]] = [
    (_start_runs, 0.5),
    (dispatch.hand_over, 0.25),
    (dispatch.take_over, 2),
    (notifications.send_due, 2),
    (dispatch.forget_old, 3_600),
]


@contextmanager
def engine(takes_queued_runs: bool = False) -> Iterator[None]:
    ownership.this_process.is_worker = takes_queued_runs
    logging.getLogger("dbos").addFilter(_is_news)
    try:
        started = retry_during_outage(_start, DBAPIError) if takes_queued_runs else _start()
    except DBAPIError as error:
        raise OperationalError(str(error.orig)) from error
    with started:
        try:
            yield
        finally:
            threads.stop()
            crashes.release_before_stopping(DBOS.executor_id)


def _start() -> ExitStack:
    """Gives what stops it again. A start that fails leaves nothing behind."""
    executor_id = uuid.uuid4().hex
    config: DBOSConfig = {
        "name": "postsfilter",
        "system_database_url": _engine_database(),
        "dbos_system_schema": "postsfilter_engine",
        "application_version": _ENGINE_VERSION,
        "executor_id": executor_id,
        "serializer": DBOSPortableJSONSerializer(),
        "sys_db_pool_size": 8,
        "log_level": "ERROR",
    }
    with ExitStack() as stack:
        stack.enter_context(liveness.alive(executor_id))
        stack.callback(DBOS.destroy)
        DBOS(config=config)
        if not ownership.this_process.is_worker:
            DBOS.listen_queues([])
        DBOS.launch()
        if ownership.this_process.is_worker:
            DBOS.register_queue(dispatch.QUEUE, worker_concurrency=RUNS_AT_ONCE, polling_interval_sec=0.25)
        return stack.pop_all()


def _is_news(record: logging.LogRecord) -> bool:
    """DBOS logs a failed launch with a traceback, and then raises the error to us."""
    return not record.getMessage().startswith("DBOS failed to launch")


@contextmanager
def working() -> Iterator[None]:
    """Runs workflows until the block is left. A run that is cut short goes on in the next worker."""
    stopping = Event()
    with engine(takes_queued_runs=True):
        chores = [Thread(target=_repeat, args=(*chore, stopping), daemon=True) for chore in _CHORES]
        for thread in chores:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            for thread in chores:
                thread.join(timeout=2)


def _repeat(chore: Callable[[], None], seconds: float, stopping: Event) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        try:
            chore()
            pause = seconds
        except Exception as error:
            pause = min(max(pause * 2, _SECONDS_AFTER_FAILURE), 60)
            logger.error("%s failed, and is tried again in %g seconds: %r", chore.__name__, pause, error)
            connections.close_all()


def _engine_database() -> str:
    settings = forum_connection().settings_dict
    if forum_connection().vendor == "sqlite":
        path = liveness.engine_folder() / "dbos.sqlite3"
        with FileLock(path.with_name("setup")), closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA journal_mode = WAL")
        return f"sqlite:///{path}"
    query = {name: value for name, value in settings["OPTIONS"].items() if isinstance(value, str)}
    query |= {name.lower(): str(settings[name]) for name in ("HOST", "PORT") if settings[name]}
    url = URL.create(
        "postgresql", settings["USER"] or None, settings["PASSWORD"] or None, database=settings["NAME"], query=query
    )
    return url.render_as_string(hide_password=False)
