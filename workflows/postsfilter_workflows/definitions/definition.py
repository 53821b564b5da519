"""A workflow's JSON format. This module checks its structure; `services.validation` checks that it would run."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property  # noqa: TID251 - pydantic accepts no other.
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints, ValidationError

from postsfilter.content import MAX_BODY_BYTES
from postsfilter.language import UNSTORABLE_CHARACTERS, quote
from postsfilter_workflows.definitions.pydantic_messages import NAME_PATTERN, explain_error
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem

MAX_NODES = 200
_MAX_JSON_DEPTH = 30
_TOO_DEEP = f"A workflow's JSON may nest {_MAX_JSON_DEPTH} levels deep."

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=NAME_PATTERN)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Node(_StrictModel):
    name: Name
    type: Name
    parameters: dict[str, Any] = {}
    include_outputs_from: list[StrictInt | Name] | None = None
    retries: int = Field(0, ge=0, le=10)
    retry_wait_seconds: float = Field(5, ge=0, le=3_600)
    timeout_seconds: float = Field(300, gt=0, le=86_400)
    on_error: Literal["stop", "continue"] = "stop"
    position: tuple[float, float] | None = None


class Connection(_StrictModel):
    source: Name = Field(alias="from")
    to: Name
    output: Name | None = None


class Definition(_StrictModel):
    format: Literal[1]
    name: Name
    description: str = Field("", max_length=2_000)
    timezone: str = Field("UTC", max_length=100)
    nodes: list[Node] = Field(max_length=MAX_NODES)
    connections: list[Connection] = Field([], max_length=5 * MAX_NODES)

    def as_json(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return data | {"timezone": self.timezone, "connections": data.get("connections", [])}

    @cached_property
    def by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def incoming(self, name: str) -> list[Connection]:
        return self._incoming.get(name, [])

    @cached_property
    def _incoming(self) -> dict[str, list[Connection]]:
        incoming: dict[str, list[Connection]] = {}
        for connection in self.connections:
            incoming.setdefault(connection.to, []).append(connection)
        return incoming

    def parents(self) -> dict[str, list[str]]:
        """Return each node's parents, with parents before their children. A loop raises `graphlib.CycleError`."""
        parents = {name: [connection.source for connection in self.incoming(name)] for name in self.by_name}
        return {name: parents[name] for name in TopologicalSorter(parents).static_order()}

    def ancestors(self, name: str) -> set[str]:
        ancestors: set[str] = set()
        level = {name}
        while level := {connection.source for child in level for connection in self.incoming(child)} - ancestors:
            ancestors |= level
        return ancestors

    def up_to(self, name: str) -> "Definition":
        """Return a copy that has only this node and its ancestors."""
        kept = {name, *self.ancestors(name)}
        data = self.as_json()
        data["nodes"] = [node for node in data["nodes"] if node["name"] in kept]
        data["connections"] = [connection for connection in data["connections"] if connection["to"] in kept]
        return read_definition(data)


def read_definition(data: Any) -> Definition:
    _check_storable(data, _MAX_JSON_DEPTH)
    if not isinstance(data, dict):
        raise _invalid("This is not a workflow, which is a dictionary with a format, a name and nodes.")
    # `include_outputs_from` is a setting of the node, but is also accepted among its parameters.
    for node in data["nodes"] if isinstance(data.get("nodes"), list) else ():
        parameters = node.get("parameters") if isinstance(node, dict) else None
        if isinstance(parameters, dict) and "include_outputs_from" in parameters:
            node.setdefault("include_outputs_from", parameters.pop("include_outputs_from"))
    try:
        definition = Definition.model_validate(data)
    except ValidationError as error:
        raise InvalidWorkflow(list(_iter_problems(error, data))[:50]) from None
    for node in definition.nodes:
        # Positions become names, which stay right when the nodes are reordered.
        names = [_resolve_node_name(reference, node, definition) for reference in node.include_outputs_from or ()]
        node.include_outputs_from = list(names) or None
    return definition


def read_file(path: Path) -> Definition:
    try:
        with path.open("rb") as file:
            return read_content(file.read(MAX_BODY_BYTES + 1), str(path))
    except OSError as error:
        raise _invalid(f"{path}: {error.strerror}.") from None


def read_content(content: bytes, file_name: str) -> Definition:
    def reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # The json module would silently keep only the last value.
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise _invalid(f"{file_name}: the key {quote(key)} is twice in one object.")
        return dict(pairs)

    if len(content) > MAX_BODY_BYTES:
        raise _invalid(f"{file_name}: a workflow may have at most {MAX_BODY_BYTES:,} bytes.")
    try:
        data = json.loads(content, object_pairs_hook=reject_duplicate_keys)
    except InvalidWorkflow:
        raise
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line = 1 + (before.count(b"\n") or before.count(b"\r"))
        encoding = error.encoding.upper()
        raise _invalid(f"{file_name}: on line {line}, this is not {encoding} text. Save the file as UTF-8.") from None
    except RecursionError:
        raise _invalid(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise _invalid(
            f"{file_name}: this is not JSON. The first mistake is on line {error.lineno}, column {error.colno}."
            " Mend it there, or use a file that was exported from a workflow."
        ) from None
    except ValueError:
        raise _invalid(f"{file_name}: a number in it has too many digits.") from None
    return read_definition(data)


def _invalid(message: str, **location: Any) -> InvalidWorkflow:
    return InvalidWorkflow([WorkflowProblem(message, **location)])


def _iter_problems(error: ValidationError, data: Any) -> Iterator[WorkflowProblem]:
    for detail in error.errors():
        path, node = detail["loc"], None
        if path[:1] == ("nodes",) and len(path) > 2:
            node, path = str(data["nodes"][path[1]].get("name") or f"node {path[1]}"), path[2:]
        message, suggestion = explain_error(
            detail, [*Definition.model_fields, *Node.model_fields, "from", "to", "output"]
        )
        yield WorkflowProblem(message, suggestion=suggestion, node=node, field=".".join(map(str, path)) or None)


def _resolve_node_name(reference: int | str, node: Node, definition: Definition) -> str:
    if isinstance(reference, str):
        return reference
    if not 0 <= reference < len(definition.nodes):
        message = f"No node is at position {reference}. The first is at 0."
        raise _invalid(message, node=node.name, field="include_outputs_from")
    return definition.nodes[reference].name


def _check_storable(value: Any, depth_left: int) -> None:
    if depth_left < 0:
        raise _invalid(_TOO_DEEP)
    if (isinstance(value, str) and UNSTORABLE_CHARACTERS.search(value)) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        raise _invalid("A workflow cannot hold a NUL, half of a surrogate pair, NaN or Infinity.")
    if isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(inner, depth_left - 1)
