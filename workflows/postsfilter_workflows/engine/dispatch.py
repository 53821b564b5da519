"""Keeping our runs and DBOS's workflows in step: handing over, taking over, and forgetting."""

from datetime import timedelta

from dbos import DBOS, SetWorkflowID, WorkflowStatus
from django.db.models import Q
from django.utils import timezone

from postsfilter import conf
from postsfilter.db import batched
from postsfilter_workflows.engine import liveness, ownership
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import UNFINISHED, Heartbeat, Run, Status
from postsfilter_workflows.services import runs

QUEUE = "runs"

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_RUNS_AT_ONCE = 200


def engine_states(these: list[Run]) -> dict[str, WorkflowStatus]:
    ids = [run.engine_id for run in these]
    found = DBOS.list_workflows(workflow_ids=ids, load_input=False, load_output=False) if ids else []
    return {state.workflow_id: state for state in found}


def hand_over() -> None:
    """A run is stored in the transaction that causes it, and enqueued here, under an id that allows repeats."""
    # A command starts its own run, in its own environment, unless it dies first.
    own_start = Q(cause=Run.Cause.COMMAND, attempt=1, created_at__gt=timezone.now() - timedelta(seconds=10))
    unfinished = list(
        Run.objects.filter(~own_start, status__in=UNFINISHED).defer("definition").order_by("id")[:_RUNS_AT_ONCE]
    )
    states = engine_states(unfinished)
    for run in unfinished:
        state = states.get(run.engine_id)
        if state is None:
            with SetWorkflowID(run.engine_id):
                DBOS.enqueue_workflow(QUEUE, execute_run, run.pk, run.attempt)
        fail_if_given_up(run, state)


def fail_if_given_up(run: Run, state: WorkflowStatus | None) -> None:
    if state and state.status in _ENDED:
        runs.finish(run.pk, run.attempt, Status.ERROR, "The engine gave up on this run. The worker's log says why.")


def take_over() -> None:
    pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    executors = {state.executor_id for state in pending if state.executor_id} - {DBOS.executor_id}
    dead = [executor_id for executor_id in executors if not liveness.is_alive(executor_id)]
    for state in pending:
        if state.executor_id in dead and state.queue_name != QUEUE:
            # A command's run: see ownership.py. `hand_over` enqueues the new attempt.
            uid, _, attempt = state.workflow_id.partition("/")
            for run_id in Run.objects.filter(uid=uid).values_list("id", flat=True):
                ownership.supersede(run_id, int(attempt))
            DBOS.cancel_workflow(state.workflow_id)
    workers = {state.executor_id for state in pending if state.queue_name == QUEUE}
    if dead_workers := [executor_id for executor_id in dead if executor_id in workers]:
        DBOS.recover_workflows(dead_workers)


def forget_old() -> None:
    cutoff = timezone.now() - timedelta(days=min(conf.number("POSTSFILTER_RUN_RETENTION_DAYS"), 18_000))
    for batch in batched(list(Run.objects.filter(finished_at__lt=cutoff).values_list("id", flat=True)), 20):
        Run.objects.filter(pk__in=batch, finished_at__lt=cutoff).delete()
    old = {"status": _ENDED, "end_time": cutoff.isoformat(), "limit": 500}
    while states := DBOS.list_workflows(**old, load_input=False, load_output=False):  # type: ignore[arg-type]
        DBOS.delete_workflows([state.workflow_id for state in states])
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
