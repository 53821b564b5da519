"""Keeping our `Run` rows and DBOS's workflows in step: enqueueing new runs, taking over, and deleting old ones."""

import threading
from datetime import timedelta
from functools import partial

from dbos import DBOS, SetWorkflowID, WorkflowStatus
from django.db.models import F
from django.utils import timezone

from postsfilter import conf
from postsfilter.db import batched
from postsfilter_workflows.engine import admission, liveness, ownership
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import ACTIVE, Heartbeat, Picture, Run, Status
from postsfilter_workflows.services import runs

QUEUE, REACTIVE_QUEUE = "runs", "reactive"
# How many runs of each queue a worker has going at once.
CONCURRENCY = {QUEUE: 4, REACTIVE_QUEUE: 8}
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_list_states = partial(DBOS.list_workflows, load_input=False, load_output=False)
woken = threading.Event()


def load_states(rows: list[Run]) -> dict[str, WorkflowStatus]:
    """Return DBOS's state of each run that it knows, by `Run.engine_id`."""
    states = _list_states(workflow_ids=[run.engine_id for run in rows]) if rows else []
    return {state.workflow_id: state for state in states}


def wake() -> None:
    """Have this process look at the queue now, and not at its next tick."""
    woken.set()


def enqueue_runs() -> None:
    """Hand DBOS the runs whose turn it is. It ignores a repeated id, so workers may race here."""
    batch = [run for run in admission.admit() if run.enqueued_attempt != run.attempt]
    # A command may have started one of these itself, and release 0.1.0 did not note what it had enqueued.
    known = load_states([run for run in batch if run.cause == Run.Cause.COMMAND or run.status == Status.RUNNING])
    for run in batch:
        queue = REACTIVE_QUEUE if run.cause in Run.REACTIVE else QUEUE
        if run.engine_id not in known:
            with SetWorkflowID(run.engine_id):
                DBOS.enqueue_workflow(queue, execute_run, run.pk, run.attempt)
            if ownership.is_worker:
                DBOS.wake_queue(queue)
        fields = {"enqueued_attempt": run.attempt, "started_at": run.started_at or timezone.now()}
        Run.objects.filter(pk=run.pk, attempt=run.attempt).update(**fields)


def check_enqueued() -> None:
    """Find the runs that DBOS has given up on, or does not know, as after a move to another database."""
    enqueued = list(Run.objects.filter(status__in=ACTIVE, enqueued_attempt=F("attempt")).only("uid", "attempt"))
    states = load_states(enqueued)
    for run in enqueued:
        if run.engine_id not in states:
            Run.objects.filter(pk=run.pk, attempt=run.attempt).update(enqueued_attempt=0)
        fail_if_dbos_gave_up(run, states.get(run.engine_id))


def fail_if_dbos_gave_up(run: Run, state: WorkflowStatus | None) -> None:
    # An attempt that has left its run waiting has ended in good order.
    if (
        state
        and state.status in _ENDED
        and Run.objects.filter(pk=run.pk, attempt=run.attempt, status__in=ACTIVE).exists()
    ):
        runs.finish(run.pk, run.attempt, Status.ERROR, "The engine gave up on this run. The worker's log says why.")


def take_over() -> None:
    """Put the runs of dead processes back in the queue."""
    pending = _list_states(status="PENDING")
    executors = {state.executor_id for state in pending if state.executor_id} - {DBOS.executor_id}
    dead = {executor_id for executor_id in executors if not liveness.is_alive(executor_id)}
    for state in pending:
        if state.executor_id in dead and state.queue_name not in CONCURRENCY:
            # A command's run gets a new attempt, which `enqueue_runs` picks up. ownership.py says why.
            uid, _, attempt = state.workflow_id.partition("/")
            for run_id in Run.objects.filter(uid=uid).values_list("id", flat=True):
                ownership.supersede(run_id, int(attempt))
            DBOS.cancel_workflow(state.workflow_id)
    if dead_workers := dead.intersection(state.executor_id for state in pending if state.queue_name in CONCURRENCY):
        DBOS.recover_workflows(list(dead_workers))


def delete_expired() -> None:
    cutoff = timezone.now() - timedelta(days=min(conf.get_number("POSTSFILTER_RUN_RETENTION_DAYS"), 18_000))
    for batch in batched(list(Run.objects.filter(finished_at__lt=cutoff).values_list("id", flat=True)), 20):
        Run.objects.filter(pk__in=batch, finished_at__lt=cutoff).delete()
    while states := _list_states(status=_ENDED, end_time=cutoff.isoformat(), limit=500):
        DBOS.delete_workflows([state.workflow_id for state in states])
    Picture.objects.filter(run=None, posts=None).only("id").delete()
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
