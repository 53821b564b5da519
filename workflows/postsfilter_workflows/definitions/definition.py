"""A workflow's JSON. This checks its shape; `checking` checks that it would run."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints, ValidationError

from postsfilter.content import MAX_BODY_BYTES
from postsfilter.language import UNSTORABLE, quote
from postsfilter.sources import encoding_of, undecodable
from postsfilter_workflows.definitions.pydantic_messages import NAME_PATTERN, explain
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem

MAX_NODES = 200
_MAX_JSON_DEPTH = 30
_TOO_DEEP = f"A workflow's JSON may nest {_MAX_JSON_DEPTH} levels deep."

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=NAME_PATTERN)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Node(_Strict):
    name: Name
    type: Name
    parameters: dict[str, Any] = {}
    include_outputs_from: list[StrictInt | Name] | None = None
    retries: int = Field(0, ge=0, le=10)
    retry_wait_seconds: float = Field(5, ge=0, le=3_600)
    timeout_seconds: float = Field(300, gt=0, le=86_400)
    on_error: Literal["stop", "continue"] = "stop"
    position: tuple[float, float] | None = None


class Connection(_Strict):
    source: Name = Field(alias="from")
    to: Name
    output: Name | None = None


class Definition(_Strict):
    format: Literal[1]
    name: Name
    description: str = Field("", max_length=2_000)
    timezone: str = Field("UTC", max_length=100)
    nodes: list[Node] = Field(max_length=MAX_NODES)
    connections: list[Connection] = Field([], max_length=5 * MAX_NODES)

    def as_json(self) -> dict[str, Any]:
        written = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return written | {"timezone": self.timezone, "connections": written.get("connections", [])}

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
        """For each node, in an order that has parents first. Raises `graphlib.CycleError`."""
        parents = {name: [each.source for each in self.incoming(name)] for name in self.by_name}
        return {name: parents[name] for name in TopologicalSorter(parents).static_order()}

    def ancestors(self, name: str) -> set[str]:
        found: set[str] = set()
        latest = {name}
        while latest := {each.source for later in latest for each in self.incoming(later)} - found:
            found |= latest
        return found

    def up_to(self, name: str) -> "Definition":
        kept = {name, *self.ancestors(name)}
        return read_definition(
            self.as_json()
            | {
                "nodes": [node for node in self.as_json()["nodes"] if node["name"] in kept],
                "connections": [each for each in self.as_json()["connections"] if each["to"] in kept],
            }
        )


def read_definition(data: Any) -> Definition:
    _refuse_unstorable(data, _MAX_JSON_DEPTH)
    if not isinstance(data, dict):
        raise InvalidWorkflow(
            [WorkflowProblem("This is not a workflow, which is a dictionary with a format, a name and nodes.")]
        )
    for node in data["nodes"] if isinstance(data.get("nodes"), list) else ():
        parameters = node.get("parameters") if isinstance(node, dict) else None
        if isinstance(parameters, dict) and "include_outputs_from" in parameters:
            node.setdefault("include_outputs_from", parameters.pop("include_outputs_from"))
    try:
        definition = Definition.model_validate(data)
    except ValidationError as error:
        raise InvalidWorkflow(list(_flaws(error, data))[:50]) from None
    for node in definition.nodes:
        # Names, unlike positions, survive reordering.
        node.include_outputs_from = [
            _name_at(each, node, definition) for each in node.include_outputs_from or ()
        ] or None
    return definition


def read_file(path: Path) -> Definition:
    try:
        with path.open("rb") as file:
            return read_content(file.read(MAX_BODY_BYTES + 1), str(path))
    except OSError as error:
        raise InvalidWorkflow([WorkflowProblem(f"{path}: {error.strerror}.")]) from None


def read_content(content: bytes, file_name: str) -> Definition:
    def refusal(cause: str) -> InvalidWorkflow:
        return InvalidWorkflow([WorkflowProblem(f"{file_name}: {cause}")])

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # json would keep the last, and drop the other unseen.
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise refusal(f"the key {quote(key)} is twice in one object.")
        return dict(pairs)

    if len(content) > MAX_BODY_BYTES:
        raise refusal(f"a workflow may have at most {MAX_BODY_BYTES:,} bytes.")
    try:
        data = json.loads(content.decode(encoding_of(content)), object_pairs_hook=without_repeats)
    except InvalidWorkflow:
        raise
    except UnicodeDecodeError as error:
        lines_before, cause = undecodable(error)
        raise refusal(f"on line {lines_before + 1}, {cause}") from None
    except RecursionError:
        raise InvalidWorkflow([WorkflowProblem(_TOO_DEEP)]) from None
    except json.JSONDecodeError as error:
        raise refusal(
            f"this is not JSON. The first mistake is on line {error.lineno}, column {error.colno}."
            " Mend it there, or use a file that was exported from a workflow."
        ) from None
    except ValueError:
        raise refusal("a number in it has too many digits.") from None
    return read_definition(data)


def _flaws(error: ValidationError, data: Any) -> Iterator[WorkflowProblem]:
    for each in error.errors():
        path, node = each["loc"], None
        if path[:1] == ("nodes",) and len(path) > 2:
            node, path = str(data["nodes"][path[1]].get("name") or f"node {path[1]}"), path[2:]
        message, suggestion = explain(each, [*Definition.model_fields, *Node.model_fields, "from", "to", "output"])
        yield WorkflowProblem(message, suggestion=suggestion, node=node, field=".".join(map(str, path)) or None)


def _name_at(reference: int | str, node: Node, definition: Definition) -> str:
    if isinstance(reference, str):
        return reference
    if not 0 <= reference < len(definition.nodes):
        message = f"No node is at position {reference}. The first is at 0."
        raise InvalidWorkflow([WorkflowProblem(message, node=node.name, field="include_outputs_from")])
    return definition.nodes[reference].name


def _refuse_unstorable(value: Any, depth_left: int) -> None:
    if depth_left < 0:
        raise InvalidWorkflow([WorkflowProblem(_TOO_DEEP)])
    if (isinstance(value, str) and UNSTORABLE.search(value)) or (isinstance(value, float) and value - value != 0):
        raise InvalidWorkflow(
            [WorkflowProblem("A workflow cannot hold a NUL, half of a surrogate pair, NaN or Infinity.")]
        )
    for inner in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        _refuse_unstorable(inner, depth_left - 1)
