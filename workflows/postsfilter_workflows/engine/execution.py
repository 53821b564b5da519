"""The work of the engine's steps: whether a node runs, what it gives, and storing that."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import DatabaseError, transaction
from django.utils import timezone

from postsfilter.errors import PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.language.names import UNSTORABLE
from postsfilter.time_limit import QueryTimeout
from postsfilter_workflows import expressions, runs, scope
from postsfilter_workflows.catalogue import type_of
from postsfilter_workflows.checking import expressions_of
from postsfilter_workflows.context import Context
from postsfilter_workflows.definition import read_definition
from postsfilter_workflows.errors import InvalidWorkflow, NodeError, TemporaryError
from postsfilter_workflows.filling import fill
from postsfilter_workflows.items import Emitted, encode
from postsfilter_workflows.models import NodeRun, Run, Status
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.sandbox import Sandbox, ScriptError, sandbox

logger = logging.getLogger(__name__)

# A node that takes its worker down would otherwise do so at every restart.
_MAX_INTERRUPTIONS = 5


@dataclass
class Outcome:
    emitted: Emitted = field(default_factory=Emitted)
    error: str = ""
    may_pass: bool = False


def is_wanted(run: Run) -> bool:
    return Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Status.RUNNING).exists()


def begin_run(run_id: int, run_attempt: int) -> list[Any]:
    """Each node's name with its parents' names, parents first."""
    this_run = Run.objects.filter(pk=run_id, attempt=run_attempt)
    this_run.filter(status=Status.QUEUED).update(status=Status.RUNNING)
    return [list(each) for run in this_run for each in read_definition(run.definition).parents().items()]


def end_run(run_id: int, run_attempt: int) -> None:
    failed = NodeRun.objects.filter(run_id=run_id, status=Status.ERROR, outputs={}).order_by("id")
    errors = [f"{row.name}: {row.error}" for row in failed]
    runs.finish(run_id, run_attempt, Status.ERROR if errors else Status.SUCCESS, "\n".join(errors))


def begin(run_id: int, run_attempt: int, name: str) -> tuple[Context, int] | None:
    """The context of the node's next try, and that try's number. None where there is nothing to do."""
    run = Run.objects.filter(pk=run_id, attempt=run_attempt, status=Status.RUNNING).first()
    if run is None:
        return None
    definition = read_definition(run.definition)
    node = definition.by_name[name]
    with transaction.atomic():
        rows = {row.name: row for row in NodeRun.objects.filter(run=run, name__in=[name, *definition.ancestors(name)])}
        row = rows.pop(name, None) or NodeRun(run=run, name=name)
        if row.status != Status.RUNNING or not is_wanted(run):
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
        row.tries += 1
        row.save()
    return Context(run, definition, node, rows, feeds), row.tries


def attempt(context: Context, number: int) -> Outcome:
    if number > context.node.retries + 1 + _MAX_INTERRUPTIONS:
        return Outcome(error="Its worker stopped again and again while running this node.")
    emitted = Emitted()
    try:
        main_output = type_of(context.node).outputs[0]
        for operation in _operations(context):
            for result in operation.run(context):
                output, fields = result if isinstance(result, tuple) else (main_output, result)
                emitted.add(output, {"json": fields})
    except InvalidWorkflow as error:
        return Outcome(error=" ".join(str(replace(flaw, node=None)) for flaw in error.errors))
    except QueryTimeout:
        return Outcome(error=str(context.timeout_error()), may_pass=True)
    except (PostsFilterError, InvalidFilter) as error:
        return Outcome(error=str(error), may_pass=isinstance(error, TemporaryError))
    except DatabaseError:
        # The engine tries the step again, on a new connection.
        raise
    except Exception as error:
        logger.exception("The node %s of %s failed unexpectedly.", context.node.name, context.run)
        return Outcome(error=f"{type(error).__name__}: {error}", may_pass=True)
    return Outcome(emitted)


def store(context: Context, outcome: Outcome, earlier_log: list[dict[str, str]]) -> None:
    node, emitted = context.node, outcome.emitted
    error = UNSTORABLE.sub("\ufffd", outcome.error)
    leads_on = not error or node.on_error == "continue"
    if error:
        context.log(error, "error")
    if leads_on:
        node_type = type_of(node)
        if error:
            context.warn(f"{node.name} failed, and the run went on: {error}")
            emitted.add(node_type.outputs[-1], {"json": {"error": error}})
        # An empty list leads on, so that a report can say so. An empty side of a fork does not.
        if len(node_type.outputs) == 1 and not node_type.is_trigger:
            emitted.by_output.setdefault(node_type.outputs[0], [])
    with transaction.atomic():
        row = NodeRun.objects.select_for_update().filter(run=context.run, name=node.name, status=Status.RUNNING).first()
        if row and is_wanted(context.run):
            emitted.store(row)
            row.status, row.error, row.finished_at = Status.ERROR if error else Status.SUCCESS, error, timezone.now()
            row.outputs = {output: len(items) for output, items in emitted.by_output.items()}
            row.log, row.summary, row.sources = (
                earlier_log + context.entries,
                context.summary,
                list(context.own_sources),
            )
            row.save()


def _operations(context: Context) -> Iterator[Operation]:
    """The operation with its expressions filled in, once for each time that it runs."""
    node = context.node
    operation, given = type_of(node).operation_of(node)
    dynamic, seen = expressions_of(node), set()
    items = context.items()
    with ExitStack() as stack:
        box = stack.enter_context(sandbox(context)) if dynamic else None
        if box:
            box.run(expressions.PRELUDE, _secret_mark=context.secret_mark)
            scope.provide(box, context, [each.tree for found in dynamic.values() for each in found])
        for index, item in enumerate([next(items, context.item)] if operation.runs_for_each == "input" else items):
            context.check_time()
            context.index, context.item = index, item
            values = given | ({name: _filled(box, context, operation, name) for name in dynamic} if box else {})
            if operation.runs_for_each != "distinct" or encode(values) not in seen:
                seen.add(encode(values) if operation.runs_for_each == "distinct" else b"")
                yield operation.read(node, values)


def _filled(box: Sandbox, context: Context, operation: type[Operation], name: str) -> Any:
    def evaluate(expression: expressions.Expression) -> Any:
        try:
            return box.run(f"json = item['json']\n{expression.code}", item=context.item, index=context.index)
        except ScriptError as error:
            raise NodeError(f"{name}: {{{{ {expression.source} }}}} failed for item {context.index}. {error}") from None

    return fill(context.node.parameters[name], evaluate, operation.widget_of(name))
