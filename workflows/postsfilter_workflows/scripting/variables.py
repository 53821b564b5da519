"""The variables that expressions, templates and code see. Only the large ones that they mention are loaded."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.scripting.sandbox import Sandbox


def load_variables(
    box: Sandbox, context: Context, trees: Iterable[ast.AST], convert: Callable[[Any], Any] = lambda value: value
) -> None:
    parts = [part for tree in trees for part in ast.walk(tree)]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    earlier = context.earlier_nodes()
    described = {
        name: {"warnings": row.warnings, "summary": row.summary, "error": row.error or None}
        for name, row in earlier.items()
    }
    warnings = [warning for row in earlier.values() for warning in row.warnings]
    box.run(
        "pass",
        nodes={name: convert(each) for name, each in described.items()},
        run=context.describe_run(),
        warnings=convert(warnings),
    )
    if "items" in names:
        box.give_list("items", map(convert, context.items()))
    chosen = [name for part in parts if (name := _chosen_node(part)) is not None]
    without_items = [_chosen_node(part.value) for part in parts if _key_of(part) in ("summary", "warnings", "error")]  # type: ignore[attr-defined]
    for name in earlier:
        if len(chosen) < names.count("nodes") or chosen.count(name) > without_items.count(name):
            box.give_list(f"nodes[{name!r}]['items']", map(convert, context.items_of(name)))


def _key_of(part: ast.AST) -> object:
    if isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Constant):
        return part.slice.value
    is_dotted = isinstance(part, ast.Attribute) and part.attr not in ("get", "items", "keys", "values")
    return part.attr if is_dotted else None  # type: ignore[attr-defined]


def _chosen_node(part: ast.AST) -> object:
    """The NAME of `nodes["NAME"]` or `nodes.NAME`."""
    holder = getattr(part, "value", None)
    return _key_of(part) if isinstance(holder, ast.Name) and holder.id == "nodes" else None
