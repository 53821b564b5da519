"""Starting DBOS in this process, alone for a command, or with the periodic tasks that make the process a worker."""

import logging
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from django.db import OperationalError
from filelock import FileLock
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from postsfilter.db import forum_connection, retry_during_outage
from postsfilter.tasks import Loop, repeating, running_tasks
from postsfilter_workflows.engine import crashes, dispatch, liveness, notifications, ownership, threads, watching
from postsfilter_workflows.engine.pulse import Pulse, read_pulse
from postsfilter_workflows.services import waiting

# DBOS resumes only runs that were started under the same version. Change it only if `execute_run`'s steps change.
_ENGINE_VERSION = "1"
_PULSE_SECONDS = 0.25
# DBOS is woken for each run that this process enqueues. Polling finds those that a worker left when it died.
_QUEUE_POLL_SECONDS = 3


def _recover() -> None:
    dispatch.take_over()
    dispatch.check_enqueued()


def _build_loops() -> list[Loop]:
    """Each has a thread, so that a slow mail server, a slow query or a long import delays no other."""
    schedules, due, events, waits, active = (threading.Event() for _ in Pulse._fields)

    def take_pulse() -> None:
        pulse = read_pulse()
        for signal, has_work in zip((schedules, due, events, waits, active), pulse, strict=True):
            if has_work:
                signal.set()
        if pulse.has_active_runs:
            dispatch.wake()

    return [
        Loop(take_pulse, _PULSE_SECONDS),
        Loop(watching.fire_due, 0, schedules),
        Loop(watching.check_due, 0, due),
        Loop(watching.follow_log, 0, events),
        Loop(waiting.wake_due, 0, waits),
        Loop(dispatch.enqueue_runs, 0, dispatch.woken),
        Loop(_recover, 2, active),
        Loop(notifications.send_due, 5),
        Loop(dispatch.delete_expired, 3_600),
    ]


@contextmanager
def engine(is_worker: bool = False) -> Iterator[None]:
    """Keep DBOS running until the block is left. Only a worker takes runs from the queue."""
    ownership.is_worker = is_worker
    # DBOS logs a failed launch with a traceback, and also raises the error, which we report ourselves.
    logging.getLogger("dbos").addFilter(lambda record: not record.getMessage().startswith("DBOS failed to launch"))
    try:
        cleanup = retry_during_outage(_launch_dbos, DBAPIError) if is_worker else _launch_dbos()
    except DBAPIError as error:
        raise OperationalError(str(error.orig)) from error
    with cleanup:
        try:
            yield
        finally:
            threads.shutdown.set()
            crashes.release_before_stopping(DBOS.executor_id)


def _launch_dbos() -> ExitStack:
    """Start DBOS, and return a context manager that stops it. A failed start leaves nothing behind."""
    executor_id = uuid.uuid4().hex
    config: DBOSConfig = {
        "name": "postsfilter",
        "system_database_url": _dbos_database_url(),
        "dbos_system_schema": "postsfilter_engine",
        "application_version": _ENGINE_VERSION,
        "executor_id": executor_id,
        "serializer": DBOSPortableJSONSerializer(),
        "sys_db_pool_size": 8,
        "log_level": "ERROR",
    }
    with ExitStack() as stack:
        stack.enter_context(liveness.mark_alive(executor_id))
        stack.callback(DBOS.destroy)
        DBOS(config=config)
        if not ownership.is_worker:
            DBOS.listen_queues([])
        DBOS.launch()
        if ownership.is_worker:
            for name, concurrency in dispatch.CONCURRENCY.items():
                DBOS.register_queue(name, worker_concurrency=concurrency, polling_interval_sec=_QUEUE_POLL_SECONDS)
        return stack.pop_all()


@contextmanager
def run_worker() -> Iterator[None]:
    """Act as a worker until the block is left. The next worker continues any run that is cut short."""
    with engine(is_worker=True), repeating(_build_loops()), running_tasks():
        yield


def _dbos_database_url() -> str:
    settings = forum_connection().settings_dict
    if forum_connection().vendor == "sqlite":
        path = liveness.engine_folder() / "dbos.sqlite3"
        with FileLock(path.with_name("setup")), closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA journal_mode = WAL")
        return f"sqlite:///{path}"
    query = {name: value for name, value in settings["OPTIONS"].items() if isinstance(value, str)}
    query |= {name.lower(): str(settings[name]) for name in ("HOST", "PORT") if settings[name]}
    user, password = settings["USER"] or None, settings["PASSWORD"] or None
    url = URL.create("postgresql", user, password, database=settings["NAME"], query=query)
    return url.render_as_string(hide_password=False)
