"""Calling a node's operation, once or for each item, with the expressions in its parameters evaluated."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from postsfilter_workflows.nodes.base import Json, Operation
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import encode
from postsfilter_workflows.runtime.sizes import SizeLimit
from postsfilter_workflows.services import approvals
from postsfilter_workflows.services.parameters import TOO_LARGE, ParameterEvaluator


def iter_invocations(context: Context) -> Iterator[Callable[[], Iterable[Any]]]:
    """Yield a function for each call of the operation. Call it before taking the next, as `context.item` moves on."""
    node, items = context.node, context.items()
    operation, params = get_node_type(node).get_operation(node)
    mode = operation.invocation_mode(params)
    evaluator, approved = ParameterEvaluator(context, operation), approvals.approved_values(context)

    def evaluate() -> Json:
        return evaluator.evaluate() if approved is None else approved[context.index]

    # In the modes "distinct" and "all", the operation is called once, at the end.
    together: dict[bytes | int, Operation] = {}
    limit = SizeLimit(TOO_LARGE)
    with evaluator.sandboxes:
        for index, item in enumerate([next(items, context.item)] if mode == "input" else items):
            context.check_time()
            context.index, context.item = index, item
            if mode in ("item", "input"):
                yield lambda: operation.read(node, params | evaluate(), evaluator.expressions).run(context)
                continue
            encoded = encode(values := evaluate())
            if (key := encoded if mode == "distinct" else index) not in together:
                limit.count_bytes(len(encoded))
                together[key] = operation.read(node, params | values, evaluator.expressions)
    if together:
        context.index = 0
        yield lambda: operation.run_together(list(together.values()), context)
