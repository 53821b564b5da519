"""A run as a DBOS workflow. The steps pass no items to each other: those are in our own tables.

DBOS stores the steps' names, order, arguments and results, so changing any of them strands the runs under way.
"""

import asyncio
import time
from contextlib import nullcontext, suppress
from typing import Any

from dbos import DBOS
from dbos import error as dbos_errors
from django.db import DatabaseError, InterfaceError
from sqlalchemy.exc import DBAPIError

from postsfilter_workflows.engine import crashes, execution, ownership
from postsfilter_workflows.engine.threads import in_thread, shutdown
from postsfilter_workflows.models import Run, Status
from postsfilter_workflows.services import runs

_CANCEL_POLL_SECONDS = 0.5
_SECONDS_BETWEEN_TRIES = 5
# DBOS retries a step for about ten minutes in all, which outlasts a restart of the database.
_RETRIES: dict[str, Any] = {"retries_allowed": True, "max_attempts": 15, "interval_seconds": 1, "backoff_rate": 1.5}

# Nodes that were running when a process died run one at a time, so that the next crash is blamed on only one of them.
_crash_suspects_lock = asyncio.Lock()


@DBOS.workflow(name="run")
async def execute_run(run_id: int, attempt: int) -> None:
    if not ownership.may_execute(run_id, attempt):
        # Release 0.1.0 left this run on DBOS's internal queue, which every process serves.
        await in_thread(ownership.supersede, run_id, attempt)
        return
    # DBOS needs the steps to start in a fixed order. So they all start now, and each then waits for its parents.
    steps: dict[str, asyncio.Future[None]] = {}
    try:
        for name, parent_names in await _begin_step(run_id, attempt):
            parents = [steps[parent] for parent in parent_names]
            steps[name] = asyncio.ensure_future(_node_step(run_id, attempt, name, parents))
        await asyncio.gather(*steps.values())
        await _end_step(run_id, attempt)
    except (DBAPIError, dbos_errors.DBOSMaxStepRetriesExceeded) as error:
        await _fail_run(run_id, attempt, error.orig if isinstance(error, DBAPIError) else error.errors[-1])
        raise


@DBOS.step(name="begin", **_RETRIES)
async def _begin_step(run_id: int, attempt: int) -> list[Any]:
    return await in_thread(execution.begin_run, run_id, attempt)


@DBOS.step(name="node", **_RETRIES)
async def _node_step(run_id: int, attempt: int, name: str, parents: list[asyncio.Future[None]]) -> None:
    if parents:
        await asyncio.wait(parents)
    crash_count = await in_thread(crashes.update_count, run_id, attempt, name, DBOS.executor_id)
    async with _crash_suspects_lock if 0 < crash_count < crashes.MAX_CRASHES else nullcontext():
        await _run_with_retries(run_id, attempt, name)


@DBOS.step(name="end", **_RETRIES)
async def _end_step(run_id: int, attempt: int) -> None:
    await in_thread(execution.end_run, run_id, attempt)


async def _run_with_retries(run_id: int, attempt: int, name: str) -> None:
    """Run a node within its time limit, retry it as often as it allows, and store the last outcome."""
    earlier_log: list[dict[str, str]] = []
    failures = 0
    while started := await in_thread(execution.begin_node, run_id, attempt, name, DBOS.executor_id):
        context, crash_count = started
        task = asyncio.ensure_future(in_thread(execution.try_node, context, crash_count))
        with shutdown.callback(context.stop_signal.set):
            is_done = await _wait_for(task, context.node.timeout_seconds, context.run)
        if is_done:
            outcome = task.result()
        else:
            # A thread cannot be killed. The node is told to stop, and checks for that before it writes or sends.
            context.stop_signal.set()
            task.cancel()
            outcome = execution.Outcome(is_retryable=True).fail(context, str(context.timeout_error()))
        if not (outcome.error and outcome.is_retryable and failures < context.node.retries):
            await in_thread(execution.store, context, outcome, earlier_log)
            return
        pause = context.node.retry_wait_seconds * 2**failures
        failures += 1
        context.log(f"Try {failures} failed, and the next is in {pause:g} seconds: {outcome.error}")
        earlier_log += [entry for entry in context.log_entries if entry["level"] == "info"]
        await in_thread(crashes.release_nodes, DBOS.executor_id, run_id=run_id, name=name)
        never_done = asyncio.get_running_loop().create_future()
        await _wait_for(never_done, pause, context.run)


async def _wait_for(task: asyncio.Future[Any], seconds: float, run: Run) -> bool:
    """Wait until the task is done, the time is up or the run is cancelled. Return whether the task is done."""
    deadline = time.monotonic() + seconds
    while (seconds_left := deadline - time.monotonic()) > 0:
        await asyncio.wait([task], timeout=min(seconds_left, _CANCEL_POLL_SECONDS))
        if task.done() or not await in_thread(run.is_still_running):
            break
    return task.done()


async def _fail_run(run_id: int, attempt: int, cause: BaseException | None) -> None:
    """Keep trying to mark the run as failed. On a full disk DBOS cannot record that, so the run would never end."""
    message = f"The run's progress could not be stored: {' '.join(str(cause).split())}. Retry it to go on from there."
    while True:
        with suppress(DatabaseError, InterfaceError):
            await in_thread(runs.finish, run_id, attempt, Status.ERROR, message)
            return
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
