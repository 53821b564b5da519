"""Generating docs/nodes.md from the node types' schemas."""

import json
from typing import Any

from postsfilter_workflows.nodes.registry import node_types

_INTRODUCTION = """# Nodes

Every node type of a [workflow](workflows.md), from the schemas that validate them (`make docs` writes this page).
A parameter takes [expressions](workflows.md#expressions) unless it is marked fixed. A list also takes a single value.
"""


def render_reference() -> str:
    sections = [_INTRODUCTION]
    for node_type in node_types().values():
        sections.append(f"## {node_type.label}: `{node_type.name}`\n\n{node_type.description}\n")
        for operation in node_type.describe()["operations"]:
            schema = operation["schema"]
            if operation["name"]:
                sections.append(f'### `"operation": "{operation["name"]}"`\n')
            if "description" in schema:
                sections.append(f"{schema['description']}\n")
            required = schema.get("required", ())
            if rows := [_table_row(name, field, name in required) for name, field in schema["properties"].items()]:
                sections.append("\n".join(["| Parameter | Default | Meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(sections)


def _table_row(name: str, schema: dict[str, Any], is_required: bool) -> str:
    default = "" if schema.get("default") in (None, "", [], {}) else f"`{json.dumps(schema['default'])}`"
    choices = schema.get("enum") or schema.get("options")
    takes = f" Takes {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    fixed = " Fixed." if schema.get("widget") in ("fixed", "field", "secret") else ""
    return f"| `{name}` | {'required' if is_required else default} | {schema['description']}{takes}{fixed} |"
