"""The variables that expressions, templates and code see. Lists of items are large, so only those in use are loaded."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from postsfilter.results import format_time
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.scripting.sandbox import Sandbox


def load_variables(
    sandbox: Sandbox, context: Context, trees: Iterable[ast.AST], convert: Callable[[Any], Any] = lambda value: value
) -> None:
    earlier = context.earlier_nodes()
    nodes = {
        name: convert({"warnings": row.warnings, "summary": row.summary, "error": row.error or None})
        for name, row in earlier.items()
    }
    run = {
        "id": context.run.pk,
        "workflow": context.definition.name,
        "now": format_time(context.now),
        "date": context.now.astimezone(context.timezone).date().isoformat(),
        "timezone": context.definition.timezone,
        "dry_run": context.dry_run,
    }
    warnings = [warning for row in earlier.values() for warning in row.warnings]
    sandbox.run("pass", nodes=nodes, run=run, warnings=convert(warnings))
    parts = [part for tree in trees for part in ast.walk(tree)]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    if "items" in names:
        sandbox.set_list("items", map(convert, context.items()))
    # A node's items are loaded if a use of that node may need them, or if `nodes` is used without a constant name.
    named = [name for part in parts if (name := _node_name(part)) is not None]
    without_items = [_node_name(part.value) for part in parts if _literal_key(part) in ("summary", "warnings", "error")]  # type: ignore[attr-defined]
    for name, row in earlier.items():
        if len(named) < names.count("nodes") or named.count(name) > without_items.count(name):
            sandbox.set_list(f"nodes[{name!r}]['items']", map(convert, read_items(row)))


def _literal_key(part: ast.AST) -> object:
    """Return the KEY of `x["KEY"]` or `x.KEY`, or else None."""
    if isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Constant):
        return part.slice.value
    return (
        part.attr if isinstance(part, ast.Attribute) and part.attr not in ("get", "items", "keys", "values") else None
    )


def _node_name(part: ast.AST) -> object:
    """Return the NAME of `nodes["NAME"]` or `nodes.NAME`, or else None."""
    container = getattr(part, "value", None)
    return _literal_key(part) if isinstance(container, ast.Name) and container.id == "nodes" else None
