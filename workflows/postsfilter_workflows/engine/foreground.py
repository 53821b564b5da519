"""A run in this process, for the command line. The engine must be running."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from dbos import DBOS, SetWorkflowID, WorkflowStatus

from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.engine import dispatch, liveness, ownership
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import UNFINISHED, Run
from postsfilter_workflows.services import runs


def start(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run:
    run = runs.start(definition, Run.Cause.COMMAND, now, **fields)
    _launch(run)
    return run


def resume_interrupted(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run | None:
    """The same command, given again after a crash, finishes its run: a new one would post a second time."""
    alike = Run.objects.filter(
        cause=Run.Cause.COMMAND, status__in=UNFINISHED, **fields, **({"now": now} if now else {})
    )
    candidates = [run for run in alike if run.definition == definition.as_json()]
    states = dispatch.engine_states(candidates)
    for run in candidates:
        if _is_unattended(state := states.get(run.engine_id), liveness.turns_out_dead):
            _adopt(run, state)
            return run
    return None


def check_on(run: Run) -> None:
    """A worker may have taken the run. If it stops, this process goes on, rather than wait for another."""
    run.refresh_from_db()
    state = dispatch.engine_states([run]).get(run.engine_id)
    dispatch.fail_if_given_up(run, state)
    if run.status in UNFINISHED:
        if _is_unattended(state, lambda executor_id: not liveness.is_alive(executor_id)):
            _adopt(run, state)
    elif state and state.status == "PENDING" and state.executor_id == DBOS.executor_id:
        # DBOS notes the end a moment after we do.
        DBOS.wait_first([DBOS.retrieve_workflow(run.engine_id)], polling_interval_sec=0.01)


def _is_unattended(state: WorkflowStatus | None, is_dead: Callable[[str], bool]) -> bool:
    if state is None or state.status == "ENQUEUED":
        return True
    return state.status == "PENDING" and state.executor_id != DBOS.executor_id and is_dead(state.executor_id or "")


def _adopt(run: Run, state: WorkflowStatus | None) -> None:
    if state:
        if not ownership.supersede(run.pk, run.attempt):
            return
        DBOS.cancel_workflow(state.workflow_id)
        run.attempt += 1
    _launch(run)


def _launch(run: Run) -> None:
    ownership.this_process.started.add((run.pk, run.attempt))
    with SetWorkflowID(run.engine_id):
        DBOS.start_workflow(execute_run, run.pk, run.attempt)
