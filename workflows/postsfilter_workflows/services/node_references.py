"""Checking references to earlier nodes in expressions, templates and code, such as `nodes["Posts"]`."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import NodeError, WorkflowProblem
from postsfilter_workflows.nodes.base import VERBATIM_WIDGETS, Operation
from postsfilter_workflows.scripting.expressions import iter_expressions
from postsfilter_workflows.scripting.templating import compile_template


def broken_references(definition: Definition, node: Node, operation: Operation) -> Iterator[WorkflowProblem]:
    for field, value in node.parameters.items():
        trees = _syntax_trees(value, operation.get_widget(field))
        for name in dict.fromkeys(name for tree in trees for name in _referenced_names(tree)):
            earlier, suggestion = definition.ancestors(node.name), None
            if name not in definition.by_name:
                message, suggestion = f"No node is called {quote(name)}.", closest_match(name, earlier)
            elif name not in earlier:
                message = f"{quote(name)} does not lead to this node. Connect it, or name a node that does."
            elif name not in (node.include_outputs_from or earlier):
                message = f"This node does not see {quote(name)}. Add it to include_outputs_from."
            else:
                continue
            yield WorkflowProblem(message, suggestion=suggestion, node=node.name, field=field)


def _syntax_trees(value: object, widget: str) -> list[ast.AST]:
    # What cannot be parsed is reported by the node's own review.
    with suppress(NodeError, SyntaxError, ValueError, RecursionError, MemoryError):
        if widget == "code":
            return [ast.parse(str(value))]
        if widget == "template":
            return compile_template(str(value)).trees
        if widget not in VERBATIM_WIDGETS:
            return [expression.tree for expression in iter_expressions(value)]
    return []


def _referenced_names(tree: ast.AST) -> Iterator[str]:
    parts = list(ast.walk(tree))
    for part in parts:
        match part:
            case ast.Name("nodes", ast.Store()) | ast.arg("nodes") | ast.Subscript(ast.Name("nodes"), _, ast.Store()):
                return  # The code redefines or changes `nodes`, so its keys cannot be checked.
    methods = {part.func for part in parts if isinstance(part, ast.Call)}
    for part in parts:
        match part:
            case ast.Subscript(ast.Name("nodes"), ast.Constant(str(name)), ast.Load()):
                yield name
            case ast.Attribute(ast.Name("nodes"), name) if part not in methods:
                yield name
