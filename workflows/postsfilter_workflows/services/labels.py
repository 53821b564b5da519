"""What pages call a node's parameters. Messages keep the parameters' names, for the API and the command line."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin

from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.nodes.registry import node_types

_IRREGULAR = {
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
_NAMES = re.compile(
    # Left as they are: quoted text, an expression, and what a script raised.
    r"“[^”]*”|\{\{.*?\}\}|\b\w+Error: .*"
    # 1. The name that a message is about, as in "raw: This is required."
    r"|(?:^|(?<=[.:,] ))([a-z_]+)(?=: )"
    # 2. A name in a sentence, unless it is part of a path, an address or a query's term.
    r"|(?<![\w.@/#:-])([a-z]+(?:_[a-z]+)+)(?![\w/@]|[:.]\S)",
    re.MULTILINE,
)


def label_of(parameter: str) -> str:
    """The label of the parameter's control, or of one of its choices."""
    words = re.sub(r"_mb$", " (MB)", parameter.removesuffix("_username")).replace("_", " ")
    return _IRREGULAR.get(parameter) or words[:1].upper() + words[1:]


def with_labels(message: str, own_labels: Mapping[str, str] | None = None) -> str:
    """A node's error or warning, with each parameter named as its control is. A form may have labels of its own."""
    labels = {**all_labels(), **(own_labels or {})}

    def relabelled(found: re.Match[str]) -> str:
        label = labels.get(found[1] or found[2])
        return found[0] if label is None else label if found[1] else f"“{label}”"

    return _NAMES.sub(relabelled, message)


def all_labels() -> dict[str, str]:
    names = {*_IRREGULAR, *Definition.model_fields, *Node.model_fields}
    for node_type in node_types().values():
        for operation in node_type.operations_by_name.values():
            names |= _names_in(operation)
    return {name: label_of(name) for name in names}


def for_editor() -> dict[str, Any]:
    return {"labels": all_labels(), "pattern": _NAMES.pattern}


@cache
def _names_in(operation: type[Operation]) -> frozenset[str]:
    """Its parameters, and their choices."""
    names = set(operation.model_fields)
    for name, field in operation.model_fields.items():
        names |= set(operation.hints_of(name).get("options", ()))
        if get_origin(field.annotation) is Literal:
            names |= set(map(str, get_args(field.annotation)))
    return frozenset(names)
