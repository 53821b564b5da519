"""The times that a node runs, each with its parameters' expressions filled in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any

from postsfilter_workflows import expressions, scope
from postsfilter_workflows.catalogue import type_of
from postsfilter_workflows.checking import expressions_of
from postsfilter_workflows.context import Context
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.filling import fill
from postsfilter_workflows.items import encode
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.sandbox import Sandbox, ScriptError, sandbox


def turns(context: Context) -> Iterator[Callable[[], Iterable[Any]]]:
    node = context.node
    operation, given = type_of(node).operation_of(node)
    dynamic, items = expressions_of(node), context.items()
    distinct: dict[bytes, Operation] = {}
    with sandbox(context) if dynamic else nullcontext() as box:
        if box:
            box.run(expressions.PRELUDE, _secret_mark=context.secret_mark)
            scope.provide(box, context, [each.tree for found in dynamic.values() for each in found])

        def values() -> dict[str, Any]:
            return given | ({name: _filled(box, context, operation, name) for name in dynamic} if box else {})

        for index, item in enumerate([next(items, context.item)] if operation.runs_for_each == "input" else items):
            context.check_time()
            context.index, context.item = index, item
            if operation.runs_for_each != "distinct":
                yield lambda: operation.read(node, values(), dynamic).run(context)
            elif (key := encode(filled := values())) not in distinct:
                distinct[key] = operation.read(node, filled, dynamic)
    if distinct:
        context.index = 0
        yield lambda: operation.run_together(list(distinct.values()), context)


def _filled(box: Sandbox, context: Context, operation: type[Operation], name: str) -> Any:
    def evaluate(expression: expressions.Expression) -> Any:
        try:
            value = box.run(f"json = item['json']\n{expression.code}", item=context.item, index=context.index)
        except ScriptError as error:
            raise NodeError(f"{name}: {{{{ {expression.source} }}}} failed. {error}") from None
        if not operation.takes_secrets and context.secret_mark in str(value):
            raise NodeError(f"{name}: secret() works only in the HTTP request node.")
        return value

    return fill(context.node.parameters[name], evaluate, operation.widget_of(name))
