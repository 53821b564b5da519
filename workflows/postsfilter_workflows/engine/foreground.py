"""Executing a run in a command's own process, in which DBOS must have been started."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from dbos import DBOS, SetWorkflowID, WorkflowStatus

from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.engine import dispatch, liveness, ownership
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import ACTIVE, UNFINISHED, Run, Status
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.services import runs, waiting


def start(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run:
    run = runs.start(definition, Run.Cause.COMMAND, now, **fields)
    _launch(run)
    return run


def resume_interrupted(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run | None:
    """Resume the run that the same command left unfinished, if any. A new run would post a second time."""
    unfinished = Run.objects.filter(cause=Run.Cause.COMMAND, status__in=UNFINISHED, **fields)
    if now:
        unfinished = unfinished.filter(now=now)
    candidates = [run for run in unfinished if run.definition == definition.as_json()]
    states = dispatch.load_states(candidates)
    for run in candidates:
        if _is_unattended(state := states.get(run.engine_id), liveness.confirm_dead):
            _launch(run, replacing=state)
            return run
    return None


def poll(run: Run) -> None:
    """Refresh the run. If a worker took it and has since stopped, resume it here rather than wait for another."""
    if run.status == Status.WAITING:
        waiting.wake_due(pk=run.pk)
    run.refresh_from_db()
    state = dispatch.load_states([run]).get(run.engine_id)
    dispatch.fail_if_dbos_gave_up(run, state)
    if run.status in ACTIVE:
        if _is_unattended(state, lambda executor_id: not liveness.is_alive(executor_id)):
            _launch(run, replacing=state)
    elif state and state.status == "PENDING" and state.executor_id == DBOS.executor_id:
        # DBOS records the end a moment after we do, and the process must not exit before that.
        DBOS.wait_first([DBOS.retrieve_workflow(run.engine_id)], polling_interval_sec=0.01)


def is_own(run: Run) -> bool:
    """Whether this process has started the run's current attempt."""
    return (run.pk, run.attempt) in ownership.own_attempts


def _is_unattended(state: WorkflowStatus | None, is_dead: Callable[[str], bool]) -> bool:
    if state is None or state.status == "ENQUEUED":
        return True
    return state.status == "PENDING" and state.executor_id != DBOS.executor_id and is_dead(state.executor_id or "")


def _may_refresh_mirror(run: Run) -> bool:
    """No sync runs beside a command, so a new run with a Refresh forum node gets the chance to make one."""
    has_refresh = any(node["type"] == "action:refresh_forum" for node in run.definition["nodes"])
    return has_refresh and run.attempt == 1 and not mirror.is_incomplete()


def _launch(run: Run, replacing: WorkflowStatus | None = None) -> None:
    if run.status == Status.WAITING or (waiting.explain_mirror_wait(run) and not _may_refresh_mirror(run)):
        return
    if replacing:
        if not ownership.supersede(run.pk, run.attempt):
            return
        DBOS.cancel_workflow(replacing.workflow_id)
        run.attempt += 1
    ownership.own_attempts.add((run.pk, run.attempt))
    with SetWorkflowID(run.engine_id):
        DBOS.start_workflow(execute_run, run.pk, run.attempt)
