"""A run in this process, for the command line. The engine must be running."""

from datetime import datetime
from typing import Any

from dbos import DBOS, SetWorkflowID

from postsfilter_workflows import runs
from postsfilter_workflows.definition import Definition
from postsfilter_workflows.engine import liveness, upkeep
from postsfilter_workflows.engine.durable import execute_run
from postsfilter_workflows.models import UNFINISHED, Run


def start(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run:
    return _launch(runs.start(definition, Run.Cause.COMMAND, now, **fields))


def resume_interrupted(definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run | None:
    """The same command, given again after a crash, finishes its run: a new one would post a second time."""
    alike = Run.objects.filter(
        cause=Run.Cause.COMMAND, status__in=UNFINISHED, **fields, **({"now": now} if now else {})
    )
    candidates = [run for run in alike if run.definition == definition.as_json()]
    states = upkeep.engine_states(candidates)
    for run in candidates:
        state = states.get(run.engine_id)
        if state is None:
            return _launch(run)
        if state.status == "PENDING" and state.executor_id and liveness.turns_out_dead(state.executor_id):
            DBOS.recover_workflows([state.executor_id])
            return run
        if state.status == "ENQUEUED":
            return run
    return None


def check_on(run: Run) -> None:
    upkeep.fail_if_given_up(run, upkeep.engine_states([run]).get(run.engine_id))
    run.refresh_from_db()
    if run.status not in UNFINISHED:
        # DBOS notes the end a moment after we do.
        DBOS.wait_first([DBOS.retrieve_workflow(run.engine_id)], polling_interval_sec=0.01)


def _launch(run: Run) -> Run:
    with SetWorkflowID(run.engine_id):
        DBOS.start_workflow(execute_run, run.pk, run.attempt)
    return run
