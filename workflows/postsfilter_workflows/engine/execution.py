"""The synchronous work inside DBOS's steps: deciding whether a node runs, running it, and storing its outcome."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import DatabaseError, transaction
from django.utils import timezone

from postsfilter.changes import caused_by
from postsfilter.db import QueryTimeout
from postsfilter.errors import PostsFilterError
from postsfilter.language import UNSTORABLE_CHARACTERS
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.engine.crashes import MAX_CRASHES
from postsfilter_workflows.engine.invocations import iter_invocations
from postsfilter_workflows.errors import InvalidWorkflow, Suspended, TemporaryError
from postsfilter_workflows.models import Approval, NodeRun, Run, Status
from postsfilter_workflows.nodes.pauses import ApprovalNeeded
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import OutputBuffer, OutputFull
from postsfilter_workflows.runtime.post_reads import PostReads
from postsfilter_workflows.services import approvals, runs, waiting

logger = logging.getLogger(__name__)

_MAX_ERROR_CHARACTERS = 4_000


@dataclass
class Outcome:
    items: OutputBuffer = field(default_factory=OutputBuffer)
    error: str = ""
    is_retryable: bool = False
    # Whether the error fails the run even where the node's `on_error` is "continue".
    is_fatal: bool = False
    # Set if the node has not ended, but waits until then.
    wake_at: datetime | None = None
    approval: Approval | None = None

    def fail(self, context: Context, message: str) -> "Outcome":
        message = UNSTORABLE_CHARACTERS.sub("\ufffd", message[:_MAX_ERROR_CHARACTERS])
        self.error = self.error or message
        context.log(message, "error")
        if context.node.on_error == "continue" and not self.is_fatal:
            context.warn(f"{context.node.name} failed, and the run went on: {message}")
            self.items.add(get_node_type(context.node).outputs[-1], {"json": {"error": message}})
        return self


def begin_run(run_id: int, run_attempt: int) -> list[Any]:
    """Mark the run as running. Return a [name, parents' names] pair for each node, parents first."""
    current = Run.objects.filter(pk=run_id, attempt=run_attempt)
    run = current.select_related("workflow").defer("workflow__draft").first()
    if run is None:
        return []
    if run.status == Status.QUEUED:
        is_held = run.cause not in Run.BY_HAND and run.workflow and run.workflow.paused
        if is_held and not (run.workflow and run.workflow.is_over_limit and run.cause in Run.REACTIVE):
            # It was paused after this run had been handed to DBOS.
            current.filter(status=Status.QUEUED).update(attempt=run_attempt + 1)
            return []
        current.filter(status=Status.QUEUED).update(status=Status.RUNNING)
    return [list(pair) for pair in read_definition(run.definition).parents().items()]


def end_run(run_id: int, run_attempt: int) -> None:
    stopped = list(NodeRun.objects.filter(run_id=run_id, status__in=[Status.ERROR, Status.WAITING]).order_by("id"))
    errors = [f"{row.name}: {row.error}" for row in stopped if row.status == Status.ERROR and not row.outputs]
    if not errors and any(row.status == Status.WAITING for row in stopped):
        Run.objects.filter(pk=run_id, attempt=run_attempt, status=Status.RUNNING).update(status=Status.WAITING)
    else:
        runs.finish(run_id, run_attempt, Status.ERROR if errors else Status.SUCCESS, "\n".join(errors))


@lru_cache(maxsize=16)
def _load_definition(run_uid: UUID) -> Definition:
    return read_definition(Run.objects.get(uid=run_uid).definition)


def begin_node(run_id: int, run_attempt: int, name: str, executor_id: str = "") -> tuple[Context, int] | None:
    """Claim a node for its next try. Return its context and its number of crashes, or None if it is not to run."""
    run = Run.objects.filter(pk=run_id, attempt=run_attempt, status=Status.RUNNING).defer("definition").first()
    if run is None:
        return None
    definition = _load_definition(run.uid)
    with transaction.atomic():
        rows = {row.name: row for row in NodeRun.objects.filter(run=run, name__in=[name, *definition.ancestors(name)])}
        node_run = rows.pop(name, None) or NodeRun(run=run, name=name)
        if node_run.status != Status.RUNNING:
            return None
        inputs = [
            (rows[connection.source], output)
            for connection in definition.incoming(name)
            if connection.source in rows
            for output in rows[connection.source].outputs
            if output == (connection.output or get_node_type(definition.by_name[connection.source]).outputs[0])
        ]
        # A failure or a wait on any earlier branch blocks the node, so that a merge never passes on half of its input.
        is_blocked = any(row.status in (Status.ERROR, Status.WAITING) and not row.outputs for row in rows.values())
        if is_blocked or not (inputs or name == run.trigger_node):
            return None
        node_run.tries += 1
        node_run.executor_id = executor_id
        node_run.save()
    context = Context(run, definition, definition.by_name[name], rows, inputs)
    context.has_waited = node_run.wake_at is not None
    return context, node_run.crashes


def try_node(context: Context, crashes: int) -> Outcome:
    """Try a node once. Its failure is returned in the outcome, and only a database error is raised."""
    if crashes >= MAX_CRASHES:
        message = f"{crashes} workers died while running this node, so it was not run again."
        return Outcome(is_fatal=True).fail(context, f"{message} It may take too much memory.")
    try:
        _warn_of_waiting(context)
        with caused_by(context.run.onward_chain):
            return _run_invocations(context)
    except mirror.MirrorNotCurrent:
        # This ends the attempt, so the empty outcome is not stored.
        waiting.postpone(context.run)
        return Outcome()
    except OutputFull as error:
        return Outcome().fail(context, str(error))


def _warn_of_waiting(context: Context) -> None:
    if context.dry_run and (reason := mirror.reason_to_wait()):
        with suppress(InvalidWorkflow):
            if get_node_type(context.node).get_operation(context.node)[0].publishes:
                context.warn(f"A real run would wait before it publishes anything, because {reason}.")


def _run_invocations(context: Context) -> Outcome:
    outcome = Outcome()
    default_output = get_node_type(context.node).outputs[0]
    try:
        for invoke in iter_invocations(context):
            try:
                for result in invoke():
                    output, fields = result if isinstance(result, tuple) else (default_output, result)
                    outcome.items.add(output, {"json": fields})
            except Suspended as pause:
                approval = approvals.prepare(context, pause) if isinstance(pause, ApprovalNeeded) else None
                return Outcome(wake_at=pause.until, approval=approval)
            except Exception as error:
                if context.node.on_error != "continue":
                    raise
                # Only this item has failed, and the remaining items still run.
                _record_failure(outcome, error, context)
    except Exception as error:
        _record_failure(outcome, error, context)
    return outcome


def _record_failure(outcome: Outcome, error: Exception, context: Context) -> None:
    # After a database error, DBOS retries the whole step on a new connection.
    if isinstance(error, DatabaseError | OutputFull | mirror.MirrorNotCurrent):
        raise error
    error = context.timeout_error() if isinstance(error, QueryTimeout) else error
    is_expected = isinstance(error, PostsFilterError)
    message = str(error)
    if isinstance(error, InvalidWorkflow):
        message = " ".join(str(replace(problem, node=None)) for problem in error.errors)
    elif not is_expected:
        logger.error("The node %s of %s failed unexpectedly.", context.node.name, context.run, exc_info=error)
        message = f"It failed unexpectedly, and the worker's log says more. {type(error).__name__}: {error}"
    outcome.fail(context, f"Item {context.index}: {message}" if context.index else message)
    outcome.is_retryable |= isinstance(error, TemporaryError) or not is_expected


def store(context: Context, outcome: Outcome, earlier_log: list[dict[str, str]]) -> None:
    """Finish a node, saving its items and its status in one transaction, unless the run was cancelled or taken over."""
    node, node_type = context.node, get_node_type(context.node)
    run_continues = not outcome.error or (node.on_error == "continue" and not outcome.is_fatal)
    items = outcome.items if run_continues else OutputBuffer()
    counts = items.counts
    # Later nodes run after an empty list, so that a report can say that it is empty, but not after an empty branch.
    if run_continues and len(node_type.outputs) == 1 and not node_type.is_trigger:
        counts.setdefault(node_type.outputs[0], 0)
    with transaction.atomic():
        row = NodeRun.objects.select_for_update().filter(run=context.run, name=node.name, status=Status.RUNNING).first()
        if row is None or not context.run.is_still_running():
            return
        if outcome.wake_at:
            row.status, row.wake_at, row.log = Status.WAITING, outcome.wake_at, context.log_entries
            row.save()
            if outcome.approval:
                outcome.approval.node_run = row
                outcome.approval.save()
        else:
            items.store(row)
            row.status = Status.ERROR if outcome.error else Status.SUCCESS
            row.error = outcome.error
            row.finished_at = timezone.now()
            row.outputs = counts
            row.log = earlier_log + context.log_entries
            row.summary = context.summary
            row.sources = list(context.own_sources)
            # The posts that a node created count as read, because its items hold them.
            row.posts_read = PostReads(context.posts_read, context.posts_created).as_json()
            row.save()
