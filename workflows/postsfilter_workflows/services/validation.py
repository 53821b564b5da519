"""Whether a workflow would run. Each flaw names its node and field."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from graphlib import CycleError
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import create_model

from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import InvalidWorkflow, NodeError, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.base import VERBATIM_WIDGETS, Operation, Review
from postsfilter_workflows.nodes.registry import node_types, type_of
from postsfilter_workflows.scripting.expressions import Expression, expressions_in
from postsfilter_workflows.services.audience_warnings import audience_warnings
from postsfilter_workflows.services.node_references import broken_references
from postsfilter_workflows.services.redaction import typed_secrets


@dataclass
class ValidationResult:
    errors: list[WorkflowProblem] = field(default_factory=list)
    notes: list[WorkflowProblem] = field(default_factory=list)

    def refuse_errors(self) -> None:
        if self.errors:
            raise InvalidWorkflow(self.errors)


def validate_workflow(definition: Definition, against_forum: bool = True) -> ValidationResult:
    """Without `against_forum`, only what must hold for a run to start.

    A run may yet import the forum, and a version that was published under older rules must go on running.
    """
    findings = ValidationResult(list(_graph_flaws(definition)))
    try:
        zone = timezone_of(definition)
    except InvalidWorkflow as invalid:
        findings.errors += invalid.errors
        zone = ZoneInfo("UTC")
    sound: dict[str, Operation] = {}
    for node in definition.nodes:
        try:
            operation, review = static_parameters(node), Review(node, zone)
        except InvalidWorkflow as invalid:
            findings.errors += invalid.errors
            continue
        if against_forum or not operation.reviews_surroundings:
            operation.review(review)
        if not review.errors:
            sound[node.name] = operation
        findings.errors += review.errors
        findings.notes += review.notes
        if against_forum:
            findings.errors += broken_references(definition, node, operation)
    if against_forum:
        for flaw in typed_secrets(definition):
            (findings.notes if isinstance(flaw, WorkflowWarning) else findings.errors).append(flaw)
        findings.notes += audience_warnings(definition, sound, zone)
    return findings


def timezone_of(definition: Definition) -> ZoneInfo:
    try:
        return ZoneInfo(definition.timezone)
    except (KeyError, ValueError, OSError):
        raise InvalidWorkflow(
            [WorkflowProblem("This is not a time zone. Write it as Europe/Paris or UTC.", field="timezone")]
        ) from None


def expressions_of(node: Node) -> dict[str, list[Expression]]:
    """For each parameter that has any."""
    operation, given = type_of(node).operation_of(node)
    found = {}
    for name, value in given.items():
        try:
            if name in operation.model_fields and operation.widget_of(name) not in VERBATIM_WIDGETS:
                found[name] = list(expressions_in(value))
        except NodeError as error:
            raise InvalidWorkflow([WorkflowProblem(str(error), node=node.name, field=name)]) from None
    return {name: expressions for name, expressions in found.items() if expressions}


def static_parameters(node: Node) -> Operation:
    """The node's operation, with None for each parameter that holds an expression."""
    operation, given = type_of(node).operation_of(node)
    dynamic = frozenset(expressions_of(node))
    return _leaving_open(operation, dynamic).read(node, {name: given[name] for name in given if name not in dynamic})


@cache
def _leaving_open(operation: type[Operation], names: frozenset[str]) -> type[Operation]:
    fields: dict[str, Any] = dict.fromkeys(names, (Any, None))
    return create_model(operation.__name__, __base__=operation, **fields) if names else operation


def _graph_flaws(definition: Definition) -> Iterator[WorkflowProblem]:
    names, types = definition.by_name, node_types()
    for name, uses in Counter(node.name for node in definition.nodes).items():
        if uses > 1:
            yield WorkflowProblem("Two nodes have this name.", node=name, field="name")
    if not any(node.type.startswith("trigger:") for node in definition.nodes):
        yield WorkflowProblem("A workflow needs a trigger.")
    seen, is_whole = set(), True
    for connection in definition.connections:
        for end in (end for end in (connection.source, connection.to) if end not in names):
            is_whole = False
            yield WorkflowProblem(
                f"No node is called {quote(end)}.", suggestion=closest_match(end, names), field="connections"
            )
        if source_type := types.get(names[connection.source].type) if connection.source in names else None:
            way = (connection.source, connection.output or source_type.outputs[0], connection.to)
            if way[1] not in source_type.outputs:
                yield WorkflowProblem(
                    f"Its outputs are {', '.join(source_type.outputs)}.", node=connection.source, field="connections"
                )
            elif way in seen:
                yield WorkflowProblem(
                    f"It is connected to {connection.to} twice.", node=connection.source, field="connections"
                )
            seen.add(way)
    for node in definition.nodes:
        if node.type.startswith("trigger:") == bool(definition.incoming(node.name)):
            message = "A trigger takes no input." if node.type.startswith("trigger:") else "Nothing leads to this node."
            yield WorkflowProblem(message, node=node.name, field="connections")
        for name in set(map(str, node.include_outputs_from or ())) - definition.ancestors(node.name):
            yield WorkflowProblem(
                f"{quote(name)} is not a node that leads to this one.",
                node=node.name,
                field="include_outputs_from",
            )
    try:
        if is_whole:
            definition.parents()
    except CycleError as error:
        yield WorkflowProblem(
            f"The connections form a cycle: {' → '.join(error.args[1])}.", node=error.args[1][0], field="connections"
        )
