"""Keeping our `Run` rows and DBOS's workflows in step: enqueueing new runs, taking over, and deleting old ones."""

from datetime import timedelta
from functools import partial
from uuid import UUID

from dbos import DBOS, SetWorkflowID, WorkflowStatus
from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter import conf
from postsfilter.db import batched
from postsfilter_workflows.engine import liveness, ownership
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import UNFINISHED, Heartbeat, Run, Status
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.services import runs, waiting

QUEUE = "runs"
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_BATCH_SIZE = 200
_list_states = partial(DBOS.list_workflows, load_input=False, load_output=False)
# The runs that are known to wait, so that their definitions are not read several times a second.
_publishing_uids: set[UUID] = set()


def load_states(rows: list[Run]) -> dict[str, WorkflowStatus]:
    """Return DBOS's state of each run that it knows, by `Run.engine_id`."""
    states = _list_states(workflow_ids=[run.engine_id for run in rows]) if rows else []
    return {state.workflow_id: state for state in states}


def enqueue_runs() -> None:
    """Enqueue the stored runs that DBOS does not know yet. It ignores a repeated id, so workers may race here."""
    # A command starts its own run, with its own environment. A worker steps in only if the command dies first.
    new_from_command = Q(cause=Run.Cause.COMMAND, attempt=1, created_at__gt=timezone.now() - timedelta(seconds=10))
    unfinished = Run.objects.filter(~new_from_command, status__in=UNFINISHED).defer("definition").order_by("id")
    batch = _leave_out_waiting(unfinished)
    states = load_states(batch)
    for run in batch:
        if run.engine_id not in states:
            with SetWorkflowID(run.engine_id):
                DBOS.enqueue_workflow(QUEUE, execute_run, run.pk, run.attempt)
        fail_if_dbos_gave_up(run, states.get(run.engine_id))


def _leave_out_waiting(unfinished: QuerySet[Run]) -> list[Run]:
    """Return the next batch. Runs that wait for the mirror stay queued, and hold up no other."""
    if not mirror.reason_to_wait():
        _publishing_uids.clear()
        return list(unfinished[:_BATCH_SIZE])
    ids = []
    for run_id, uid, status in unfinished.values_list("id", "uid", "status"):
        if status == Status.QUEUED and uid not in _publishing_uids:
            _publishing_uids.update(run.uid for run in Run.objects.filter(pk=run_id) if waiting.publishes(run))
        if status != Status.QUEUED or uid not in _publishing_uids:
            ids.append(run_id)
    # One of them may have been postponed since it was read.
    batch = unfinished.filter(pk__in=ids[:_BATCH_SIZE])
    return [run for run in batch if run.status != Status.QUEUED or not waiting.publishes(run)]


def fail_if_dbos_gave_up(run: Run, state: WorkflowStatus | None) -> None:
    if state and state.status in _ENDED:
        runs.finish(run.pk, run.attempt, Status.ERROR, "The engine gave up on this run. The worker's log says why.")


def take_over() -> None:
    """Put the runs of dead processes back in the queue."""
    pending = _list_states(status="PENDING")
    executors = {state.executor_id for state in pending if state.executor_id} - {DBOS.executor_id}
    dead = {executor_id for executor_id in executors if not liveness.is_alive(executor_id)}
    for state in pending:
        if state.executor_id in dead and state.queue_name != QUEUE:
            # A command's run gets a new attempt, which `enqueue_runs` picks up. ownership.py says why.
            uid, _, attempt = state.workflow_id.partition("/")
            for run_id in Run.objects.filter(uid=uid).values_list("id", flat=True):
                ownership.supersede(run_id, int(attempt))
            DBOS.cancel_workflow(state.workflow_id)
    if dead_workers := dead.intersection(state.executor_id for state in pending if state.queue_name == QUEUE):
        DBOS.recover_workflows(list(dead_workers))


def delete_expired() -> None:
    cutoff = timezone.now() - timedelta(days=min(conf.get_number("POSTSFILTER_RUN_RETENTION_DAYS"), 18_000))
    for batch in batched(list(Run.objects.filter(finished_at__lt=cutoff).values_list("id", flat=True)), 20):
        Run.objects.filter(pk__in=batch, finished_at__lt=cutoff).delete()
    while states := _list_states(status=_ENDED, end_time=cutoff.isoformat(), limit=500):
        DBOS.delete_workflows([state.workflow_id for state in states])
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
