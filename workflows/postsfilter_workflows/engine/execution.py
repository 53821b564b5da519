"""The work of the engine's steps: whether a node runs, what it gives, and storing that."""

import logging
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import DatabaseError, transaction
from django.utils import timezone

from postsfilter.db import QueryTimeout
from postsfilter.errors import PostsFilterError
from postsfilter.language import UNSTORABLE, InvalidFilter
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.engine.crashes import MAX_CRASHES
from postsfilter_workflows.engine.invocations import invocations
from postsfilter_workflows.errors import InvalidWorkflow, TemporaryError
from postsfilter_workflows.models import NodeRun, Run, Status
from postsfilter_workflows.nodes.registry import type_of
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import OutputBuffer, OutputFull
from postsfilter_workflows.services import runs

logger = logging.getLogger(__name__)

_MESSAGE_CHARACTERS = 4_000


@dataclass
class Outcome:
    emitted: OutputBuffer = field(default_factory=OutputBuffer)
    error: str = ""
    is_retryable: bool = False
    # Whether the error fails the run even where the node's `on_error` is "continue".
    is_fatal: bool = False

    def fail(self, context: Context, message: str) -> "Outcome":
        message = UNSTORABLE.sub("\ufffd", message[:_MESSAGE_CHARACTERS])
        self.error = self.error or message
        context.log(message, "error")
        if context.node.on_error == "continue" and not self.is_fatal:
            context.warn(f"{context.node.name} failed, and the run went on: {message}")
            self.emitted.add(type_of(context.node).outputs[-1], {"json": {"error": message}})
        return self


def begin_run(run_id: int, run_attempt: int) -> list[Any]:
    """Each node's name with its parents' names, parents first."""
    this_run = Run.objects.filter(pk=run_id, attempt=run_attempt)
    this_run.filter(status=Status.QUEUED).update(status=Status.RUNNING)
    return [list(each) for run in this_run for each in read_definition(run.definition).parents().items()]


def end_run(run_id: int, run_attempt: int) -> None:
    failed = NodeRun.objects.filter(run_id=run_id, status=Status.ERROR, outputs={}).order_by("id")
    errors = [f"{row.name}: {row.error}" for row in failed]
    runs.finish(run_id, run_attempt, Status.ERROR if errors else Status.SUCCESS, "\n".join(errors))


@lru_cache(maxsize=16)
def _definition_of(run_uid: UUID) -> Definition:
    return read_definition(Run.objects.get(uid=run_uid).definition)


def begin(run_id: int, run_attempt: int, name: str, executor_id: str = "") -> tuple[Context, int] | None:
    """The context of the node's next try, and the crashes so far. None where there is nothing to do."""
    run = Run.objects.filter(pk=run_id, attempt=run_attempt, status=Status.RUNNING).defer("definition").first()
    if run is None:
        return None
    definition = _definition_of(run.uid)
    node = definition.by_name[name]
    with transaction.atomic():
        rows = {row.name: row for row in NodeRun.objects.filter(run=run, name__in=[name, *definition.ancestors(name)])}
        row = rows.pop(name, None) or NodeRun(run=run, name=name)
        if row.status != Status.RUNNING:
            return None
        feeds = [
            (rows[each.source], output)
            for each in definition.incoming(name)
            if each.source in rows
            for output in rows[each.source].outputs
            if output == (each.output or type_of(definition.by_name[each.source]).outputs[0])
        ]
        # A merge must not pass on half of what was meant for it.
        is_blocked = any(each.status == Status.ERROR and not each.outputs for each in rows.values())
        if is_blocked or not (feeds or name == run.trigger_node):
            return None
        row.tries, row.executor_id = row.tries + 1, executor_id
        row.save()
    return Context(run, definition, node, rows, feeds), row.crashes


def attempt(context: Context, crashes: int) -> Outcome:
    if crashes >= MAX_CRASHES:
        message = (
            f"{crashes} workers died while running this node, so it was not run again. It may take too much memory."
        )
        return Outcome(is_fatal=True).fail(context, message)
    try:
        return _run_turns(context)
    except OutputFull as error:
        return Outcome().fail(context, str(error))


def _run_turns(context: Context) -> Outcome:
    node = context.node
    outcome, outputs = Outcome(), type_of(node).outputs
    try:
        for turn in invocations(context):
            try:
                for result in turn():
                    output, fields = result if isinstance(result, tuple) else (outputs[0], result)
                    outcome.emitted.add(output, {"json": fields})
            except Exception as error:
                if node.on_error != "continue":
                    raise
                # One item's failure does not cost the others their turn.
                _note_failure(outcome, error, context)
    except Exception as error:
        _note_failure(outcome, error, context)
    return outcome


def _note_failure(outcome: Outcome, error: Exception, context: Context) -> None:
    # After a database error, the engine tries the step again on a new connection.
    if isinstance(error, DatabaseError | OutputFull):
        raise error
    error = context.timeout_error() if isinstance(error, QueryTimeout) else error
    is_expected, message = isinstance(error, PostsFilterError | InvalidFilter), str(error)
    if isinstance(error, InvalidWorkflow):
        message = " ".join(str(replace(flaw, node=None)) for flaw in error.errors)
    elif not is_expected:
        logger.error("The node %s of %s failed unexpectedly.", context.node.name, context.run, exc_info=error)
        message = f"It failed unexpectedly, and the worker's log says more. {type(error).__name__}: {error}"
    outcome.fail(context, f"Item {context.index}: {message}" if context.index else message)
    outcome.is_retryable |= isinstance(error, TemporaryError) or not is_expected


def store(context: Context, outcome: Outcome, earlier_log: list[dict[str, str]]) -> None:
    node, error = context.node, outcome.error
    leads_on = not error or (node.on_error == "continue" and not outcome.is_fatal)
    emitted, node_type = outcome.emitted if leads_on else OutputBuffer(), type_of(node)
    counts = emitted.counts
    # An empty list leads on, so that a report can say so. An empty side of a fork does not.
    if leads_on and len(node_type.outputs) == 1 and not node_type.is_trigger:
        counts.setdefault(node_type.outputs[0], 0)
    with transaction.atomic():
        row = NodeRun.objects.select_for_update().filter(run=context.run, name=node.name, status=Status.RUNNING).first()
        if row and context.run.is_wanted():
            emitted.store(row)
            row.status, row.error, row.finished_at = Status.ERROR if error else Status.SUCCESS, error, timezone.now()
            row.outputs, row.posts_read = counts, context.stored_reads()
            row.log, row.summary, row.sources = (
                earlier_log + context.entries,
                context.summary,
                list(context.own_sources),
            )
            row.save()
