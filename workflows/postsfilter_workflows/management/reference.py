"""docs/nodes.md, written from the node types' schemas."""

import json
from typing import Any

from postsfilter_workflows.nodes.registry import node_types

_INTRODUCTION = """# Nodes

Every node type of a [workflow](workflows.md), from the schemas that validate them (`make docs` writes this page).
A parameter takes [expressions](workflows.md#expressions) unless it is marked fixed. A list also takes a single value.
"""


def reference() -> str:
    sections = [_INTRODUCTION]
    for node_type in node_types().values():
        sections.append(f"## {node_type.label}: `{node_type.name}`\n\n{node_type.description}\n")
        for operation in node_type.describe()["operations"]:
            schema = operation["schema"]
            heading = [f'### `"operation": "{operation["name"]}"`\n'] if operation["name"] else []
            rows = [_row(name, each, name in schema.get("required", ())) for name, each in schema["properties"].items()]
            sections += [*heading, f"{schema['description']}\n"] if "description" in schema else heading
            if rows:
                sections.append("\n".join(["| Parameter | Default | Meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(sections)


def _row(name: str, schema: dict[str, Any], is_required: bool) -> str:
    default = schema.get("default")
    shown = "required" if is_required else "" if default in (None, "", [], {}) else f"`{json.dumps(default)}`"
    offered = schema.get("enum") or schema.get("options")
    choices = f" Takes {', '.join(f'`{each}`' for each in offered)}." if offered else ""
    return f"| `{name}` | {shown} | {schema['description']}{choices}{' Fixed.' * (schema.get('widget') == 'fixed')} |"
