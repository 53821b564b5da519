"""The times that a node runs, each with its parameters' expressions filled in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from postsfilter_workflows.engine.parameters import TOO_LARGE, Parameters
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.nodes.registry import type_of
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import encode
from postsfilter_workflows.runtime.sizes import SizeLimit


def invocations(context: Context) -> Iterator[Callable[[], Iterable[Any]]]:
    node, items = context.node, context.items()
    operation, given = type_of(node).operation_of(node)
    distinct: dict[bytes, Operation] = {}
    distinct_limit = SizeLimit(TOO_LARGE)
    with ExitStack() as stack:
        parameters = Parameters(context, operation, stack)
        for index, item in enumerate([next(items, context.item)] if operation.runs_for_each == "input" else items):
            context.check_time()
            context.index, context.item = index, item
            if operation.runs_for_each != "distinct":
                yield lambda: operation.read(node, given | parameters.computed(), parameters.dynamic).run(context)
            elif (key := encode(computed := parameters.computed())) not in distinct:
                distinct_limit.count_bytes(len(key))
                distinct[key] = operation.read(node, given | computed, parameters.dynamic)
    if distinct:
        context.index = 0
        yield lambda: operation.run_together(list(distinct.values()), context)
