"""Choosing which stored runs may go to DBOS.

DBOS's queues are first in, first out, so each workflow has only a few runs in them. The rest stay in our table, where
a pause can hold them, and where they are in nobody's way.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from postsfilter_workflows.engine import liveness
from postsfilter_workflows.models import Run, Status, Workflow
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.services import waiting

# How many runs of one workflow may be going for each worker. Both leave part of a worker's queue to other workflows.
_PROMPT_SHARE, _REACTIVE_SHARE = 3, 2
_COLUMNS = ("uid", "workflow_id", "cause", "status", "attempt", "enqueued_attempt", "dry_run", "started_at")
# A command starts its own run, with its own environment. A worker steps in only if the command dies first.
_COMMAND_GRACE = timedelta(seconds=10)
# The runs that are known to wait for the mirror, so that their definitions are not read several times a second.
_publishing_uids: set[UUID] = set()


def admit() -> Iterator[Run]:
    """Yield the runs that belong in DBOS now, among them those that are there already."""
    runs = Run.objects.only(*_COLUMNS).order_by("id")
    is_prompt = Q(status=Status.QUEUED, cause__in=[*Run.BY_HAND, Run.Cause.SCHEDULE])
    is_held = Q(cause=Run.Cause.SCHEDULE, workflow__paused=True)
    is_commands = Q(cause=Run.Cause.COMMAND, attempt=1, created_at__gt=timezone.now() - _COMMAND_GRACE)
    found = list(runs.filter(Q(status=Status.RUNNING) | (is_prompt & ~is_held), ~is_commands))
    queued = Run.objects.filter(status=Status.QUEUED, cause__in=Run.REACTIVE)
    backlogged = Workflow.objects.filter(Exists(queued.filter(workflow=OuterRef("pk"))), paused=False)
    workflows = list(backlogged.only("max_runs_per_hour", "released_through"))
    running = [run for run in found if run.status == Status.RUNNING]
    yield from running
    if len(running) == len(found) and not workflows:
        return
    workers, must_wait = liveness.count_workers(), bool(mirror.reason_to_wait())
    if not must_wait:
        _publishing_uids.clear()
    going = Counter((run.workflow_id, run.cause in Run.REACTIVE) for run in running)
    for run in found:
        has_room = run.workflow_id is None or going[run.workflow_id, False] < _PROMPT_SHARE * workers
        if run.status == Status.QUEUED and has_room and not (must_wait and _publishes(run)):
            going[run.workflow_id, False] += 1
            yield run
    for workflow in workflows:
        room = max(_REACTIVE_SHARE * workers - going[workflow.pk, True], 0)
        for run in queued.filter(workflow=workflow).only(*_COLUMNS).order_by("id")[:room]:
            if must_wait and _publishes(run):
                continue
            if _pause_at_limit(workflow, run):
                break
            yield run


def _publishes(run: Run) -> bool:
    if run.uid not in _publishing_uids and waiting.publishes(run):
        _publishing_uids.add(run.uid)
    return run.uid in _publishing_uids


def _pause_at_limit(workflow: Workflow, run: Run) -> bool:
    limit = workflow.max_runs_per_hour
    if limit is None or run.started_at or run.pk <= workflow.released_through:
        return False
    recent = Run.objects.filter(workflow=workflow, started_at__gt=timezone.now() - timedelta(hours=1))
    if recent.filter(cause__in=Run.REACTIVE, pk__gt=workflow.released_through).count() < limit:
        return False
    as_read = Workflow.objects.filter(pk=workflow.pk, paused=False, released_through=workflow.released_through)
    as_read.update(paused=True, is_over_limit=True, alert_due=True)
    return True
