"""The labels that pages show for parameters. The API and the command line keep the parameters' names."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Literal, get_args, get_origin

from postsfilter.extensions import registry
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.nodes.registry import node_types

_SPECIAL_LABELS = {
    "admins": "Admins may decide",
    "cron": "Cron expression",
    "include_outputs_from": "Sees the outputs of",
    "interval": "Every",
    "memory_cap": "Memory cap",
    "noreplies": "No replies",
    "on_error": "If it fails",
    "raw": "Text",
    "retry_wait_seconds": "Seconds before the first retry",
    "single_user": "One participant",
    "timeout_seconds": "Time limit in seconds",
    "timezone": "Time zone",
    "url": "URL",
}

# The editor uses this pattern too, so it must mean the same in JavaScript.
NAME_PATTERN = re.compile(
    # Left as they are: quoted text, an expression, and what a script raised.
    r"“[^”]*”|\{\{.*?\}\}|\b\w+Error: .*"
    # 1. The name that a message is about, as in "raw: This is required."
    r"|(?:^|(?<=[.:,] ))([a-z_]+)(?=: )"
    # 2. A name in a sentence, unless it is part of a path, an address or a query's term.
    r"|(?<![\w.@/#:-])([a-z]+(?:_[a-z]+)+)(?![\w/@]|[:.]\S)",
    re.MULTILINE,
)


def get_label(parameter: str) -> str:
    """The label of the parameter's control, or of one of its choices."""
    words = re.sub(r"_mb$", " (MB)", parameter.removesuffix("_username")).replace("_", " ")
    return _SPECIAL_LABELS.get(parameter) or words[:1].upper() + words[1:]


def with_labels(message: str, own_labels: Mapping[str, str] | None = None) -> str:
    """Replace each parameter name in a message by its label. `own_labels` override the usual ones."""
    labels = {**all_labels(), **(own_labels or {})}

    def replace(match: re.Match[str]) -> str:
        label = labels.get(match[1] or match[2])
        if label is None:
            return match[0]
        return label if match[1] else f"“{label}”"

    return NAME_PATTERN.sub(replace, message)


def all_labels() -> dict[str, str]:
    names = {*_SPECIAL_LABELS, *Definition.model_fields, *Node.model_fields, *registry.orders}
    for node_type in node_types().values():
        names.update(*map(_names_in, node_type.operations_by_name.values()))
    return {name: get_label(name) for name in names}


@cache
def _names_in(operation: type[Operation]) -> frozenset[str]:
    """The names of an operation's parameters and of their choices."""
    names = set(operation.model_fields)
    for name, field in operation.model_fields.items():
        names |= set(operation.editor_hints(name).get("options", ()))
        if get_origin(field.annotation) is Literal:
            names |= set(map(str, get_args(field.annotation)))
    return frozenset(names)
