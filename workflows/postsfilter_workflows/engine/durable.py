"""A run as a DBOS workflow, with one step for each node. Steps pass on nothing: items are in our tables."""

import asyncio
import time
from contextlib import nullcontext, suppress
from typing import Any

from dbos import DBOS
from dbos import error as dbos_errors
from django.db import DatabaseError, InterfaceError
from django.db.models import Q
from sqlalchemy.exc import DBAPIError

from postsfilter_workflows.engine import crashes, execution, ownership
from postsfilter_workflows.engine.threads import in_thread, on_stop
from postsfilter_workflows.models import Run, Status
from postsfilter_workflows.services import runs

_CANCEL_POLL_SECONDS = 0.5
_SECONDS_BETWEEN_TRIES = 5
# For a database that is restarting: about ten minutes in all.
_PATIENT: dict[str, Any] = {"retries_allowed": True, "max_attempts": 15, "interval_seconds": 1, "backoff_rate": 1.5}

# Nodes that were running when a process died take turns, so that the next crash is counted against one of them.
_after_crash = asyncio.Lock()


@DBOS.workflow(name="run")
async def execute_run(run_id: int, attempt: int) -> None:
    if not ownership.this_process.may_execute(run_id, attempt):
        # Release 0.1.0 left it on DBOS's internal queue.
        await in_thread(ownership.supersede, run_id, attempt)
        return
    # Every step starts now, in a fixed order as DBOS requires, and waits inside for those that lead to it.
    steps: dict[str, asyncio.Future[None]] = {}
    try:
        for name, parents in await _begin_run(run_id, attempt):
            steps[name] = asyncio.ensure_future(_node(run_id, attempt, name, [steps[parent] for parent in parents]))
        await asyncio.gather(*steps.values())
        await _end_run(run_id, attempt)
    except (DBAPIError, dbos_errors.DBOSMaxStepRetriesExceeded) as error:
        await _fail(run_id, attempt, error.orig if isinstance(error, DBAPIError) else error.errors[-1])
        raise


async def _fail(run_id: int, attempt: int, cause: BaseException | None) -> None:
    """On a full disk DBOS cannot even note that it failed, and the run would seem to go on for ever."""
    message = f"The run's progress could not be stored: {' '.join(str(cause).split())}. Retry it to go on from there."
    while True:
        with suppress(DatabaseError, InterfaceError):
            await in_thread(runs.finish, run_id, attempt, Status.ERROR, message)
            return
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


@DBOS.step(name="begin", **_PATIENT)
async def _begin_run(run_id: int, attempt: int) -> list[Any]:
    return await in_thread(execution.begin_run, run_id, attempt)


@DBOS.step(name="node", **_PATIENT)
async def _node(run_id: int, attempt: int, name: str, parents: list[asyncio.Future[None]]) -> None:
    if parents:
        await asyncio.wait(parents)
    crash_count = await in_thread(crashes.count, run_id, attempt, name, DBOS.executor_id)
    async with _after_crash if 0 < crash_count < crashes.MAX_CRASHES else nullcontext():
        await _try_until_stored(run_id, attempt, name)


async def _try_until_stored(run_id: int, attempt: int, name: str) -> None:
    log: list[dict[str, str]] = []
    failures = 0
    while begun := await in_thread(execution.begin, run_id, attempt, name, DBOS.executor_id):
        context, crash_count = begun
        node = context.node
        work = asyncio.ensure_future(in_thread(execution.attempt, context, crash_count))
        with on_stop(context.abandon):
            has_ended = await _wait(context.run, work, node.timeout_seconds)
        if has_ended:
            outcome = work.result()
        else:
            # A thread cannot be killed. It is told to stop, and checks that before anything lasting.
            context.abandon()
            work.cancel()
            outcome = execution.Outcome(is_retryable=True).fail(context, str(context.timeout_error()))
        if not (outcome.error and outcome.is_retryable and failures < node.retries):
            await in_thread(execution.store, context, outcome, log)
            return
        pause = node.retry_wait_seconds * 2**failures
        failures += 1
        context.log(f"Try {failures} failed, and the next is in {pause:g} seconds: {outcome.error}")
        log += [entry for entry in context.entries if entry["level"] == "info"]
        await in_thread(crashes.release, DBOS.executor_id, Q(run_id=run_id, name=name))
        await _wait(context.run, asyncio.get_running_loop().create_future(), pause)


async def _wait(run: Run, work: asyncio.Future[Any], seconds: float) -> bool:
    """Whether the work ended before the time was up or the run was cancelled."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        await asyncio.wait([work], timeout=min(left, _CANCEL_POLL_SECONDS))
        if work.done() or not await in_thread(run.is_wanted):
            break
    return work.done()


@DBOS.step(name="end", **_PATIENT)
async def _end_run(run_id: int, attempt: int) -> None:
    await in_thread(execution.end_run, run_id, attempt)
