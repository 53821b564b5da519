"""Counting the processes that died while running a node, so that one node cannot kill every worker in turn."""

import logging
from threading import Thread

from django.db import DatabaseError, InterfaceError, connections
from django.db.models import F, Q

from postsfilter_workflows.models import NodeRun, Status

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
# On SQLite, an import may hold the lock for much longer than a stop should take.
_SECONDS_TO_RELEASE = 3


def count(run_id: int, run_attempt: int, name: str, executor_id: str) -> int:
    """The node's crashes. Finding it still in another process's hands makes one more."""
    node = NodeRun.objects.filter(run_id=run_id, run__attempt=run_attempt, name=name, status=Status.RUNNING)
    row = node.only("executor_id", "crashes").first()
    if row is None or row.executor_id in ("", executor_id):
        return row.crashes if row else 0
    node.filter(executor_id=row.executor_id).update(executor_id="", crashes=F("crashes") + 1)
    return row.crashes + 1


def release(executor_id: str, *only: Q) -> None:
    """Notes that this process has left its nodes of its own accord."""
    held = NodeRun.objects.filter(*only, run__status=Status.RUNNING, status=Status.RUNNING, executor_id=executor_id)
    if held.exists():
        held.update(executor_id="")


def release_before_stopping(executor_id: str) -> None:
    def release_all() -> None:
        try:
            release(executor_id)
        except (DatabaseError, InterfaceError) as error:
            logger.warning("This stop may count as a crash of the nodes that were running: %s", error)
        finally:
            connections.close_all()

    thread = Thread(target=release_all, daemon=True)
    thread.start()
    thread.join(_SECONDS_TO_RELEASE)
