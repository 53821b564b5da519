"""Counting the processes that died while running a node, so that one node cannot kill every worker in turn."""

import logging
from threading import Thread
from typing import Any

from django.db import DatabaseError, InterfaceError, connections
from django.db.models import F

from postsfilter_workflows.models import NodeRun, Status

logger = logging.getLogger(__name__)

MAX_CRASHES = 3


def update_count(run_id: int, run_attempt: int, name: str, executor_id: str) -> int:
    """Return the node's number of crashes. If another process still claims the node, that one died: count it."""
    running = NodeRun.objects.filter(run_id=run_id, run__attempt=run_attempt, name=name, status=Status.RUNNING)
    row = running.only("executor_id", "crashes").first()
    if row is None or row.executor_id in ("", executor_id):
        return row.crashes if row else 0
    running.filter(executor_id=row.executor_id).update(executor_id="", crashes=F("crashes") + 1)
    return row.crashes + 1


def release_nodes(executor_id: str, **filters: Any) -> None:
    """Drop this process's claim on its running nodes, so that leaving them does not count as a crash."""
    rows = NodeRun.objects.filter(run__status=Status.RUNNING, status=Status.RUNNING, executor_id=executor_id, **filters)
    if rows.exists():
        rows.update(executor_id="")


def release_before_stopping(executor_id: str) -> None:
    def release() -> None:
        try:
            release_nodes(executor_id)
        except (DatabaseError, InterfaceError) as error:
            logger.warning("This stop may count as a crash of the nodes that were running: %s", error)
        finally:
            connections.close_all()

    # On SQLite, an import may hold the write lock for much longer than a stop should take.
    thread = Thread(target=release, daemon=True)
    thread.start()
    thread.join(timeout=3)
