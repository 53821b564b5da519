"""Checking that a workflow would run. Each problem names its node and field."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from graphlib import CycleError
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import create_model

from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import InvalidWorkflow, NodeError, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.base import VERBATIM_WIDGETS, Operation, Review
from postsfilter_workflows.nodes.registry import get_node_type, node_types
from postsfilter_workflows.scripting.expressions import Expression, iter_expressions
from postsfilter_workflows.services.approval_graph import approval_problems
from postsfilter_workflows.services.audience_warnings import audience_warnings
from postsfilter_workflows.services.node_references import broken_references
from postsfilter_workflows.services.redaction import secret_problems


@dataclass
class ValidationResult:
    errors: list[WorkflowProblem] = field(default_factory=list)
    notes: list[WorkflowProblem] = field(default_factory=list)

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidWorkflow(self.errors)


def validate_workflow(definition: Definition, against_forum: bool = True) -> ValidationResult:
    """Find a workflow's errors and notes. Without `against_forum`, check only what must hold for a run to start.

    A run may yet import the forum, and a version that was published under older rules must still run.
    """
    result = ValidationResult(list(_graph_problems(definition)))
    try:
        zone = get_timezone(definition)
    except InvalidWorkflow as error:
        result.errors += error.errors
        zone = ZoneInfo("UTC")
    valid_operations: dict[str, Operation] = {}
    for node in definition.nodes:
        try:
            operation = static_parameters(node)
        except InvalidWorkflow as error:
            result.errors += error.errors
            continue
        review = Review(node, zone)
        if against_forum or not operation.review_reads_forum:
            operation.review(review)
        if not review.errors:
            valid_operations[node.name] = operation
        result.errors += review.errors
        result.notes += review.notes
        if against_forum:
            result.errors += broken_references(definition, node, operation)
    for problem in (
        *approval_problems(definition, against_forum),
        *(secret_problems(definition) if against_forum else ()),
    ):
        (result.notes if isinstance(problem, WorkflowWarning) else result.errors).append(problem)
    if against_forum:
        result.notes += audience_warnings(definition, valid_operations, zone)
    return result


def get_timezone(definition: Definition) -> ZoneInfo:
    try:
        return ZoneInfo(definition.timezone)
    except (KeyError, ValueError, OSError):
        message = "This is not a time zone. Write it as Europe/Paris or UTC."
        raise InvalidWorkflow([WorkflowProblem(message, field="timezone")]) from None


def find_expressions(node: Node) -> dict[str, list[Expression]]:
    """The expressions in each parameter that has any."""
    operation, parameters = get_node_type(node).get_operation(node)
    by_parameter = {}
    for name, value in parameters.items():
        try:
            if name in operation.model_fields and operation.get_widget(name) not in VERBATIM_WIDGETS:
                by_parameter[name] = list(iter_expressions(value))
        except NodeError as error:
            raise InvalidWorkflow([WorkflowProblem(str(error), node=node.name, field=name)]) from None
    return {name: expressions for name, expressions in by_parameter.items() if expressions}


def static_parameters(node: Node) -> Operation:
    """The node's operation, with None for each parameter that holds an expression."""
    operation, parameters = get_node_type(node).get_operation(node)
    dynamic = frozenset(find_expressions(node))
    values = {name: value for name, value in parameters.items() if name not in dynamic}
    return _with_optional_fields(operation, dynamic).read(node, values)


@cache
def _with_optional_fields(operation: type[Operation], names: frozenset[str]) -> type[Operation]:
    fields: dict[str, Any] = dict.fromkeys(names, (Any, None))
    return create_model(operation.__name__, __base__=operation, **fields) if names else operation


def _graph_problems(definition: Definition) -> Iterator[WorkflowProblem]:
    nodes, types = definition.by_name, node_types()
    miswired = partial(WorkflowProblem, field="connections")
    for name, uses in Counter(node.name for node in definition.nodes).items():
        if uses > 1:
            yield WorkflowProblem("Two nodes have this name.", node=name, field="name")
    if not any(node.type.startswith("trigger:") for node in definition.nodes):
        yield WorkflowProblem("A workflow needs a trigger.")
    edges, all_ends_exist = set(), True
    for connection in definition.connections:
        source, target = connection.source, connection.to
        for end in (end for end in (source, target) if end not in nodes):
            all_ends_exist = False
            yield miswired(f"No node is called {quote(end)}.", suggestion=closest_match(end, nodes))
        if source in nodes and (source_type := types.get(nodes[source].type)):
            output = connection.output or source_type.outputs[0]
            if output not in source_type.outputs:
                yield miswired(f"Its outputs are {', '.join(source_type.outputs)}.", node=source)
            elif (source, output, target) in edges:
                yield miswired(f"It is connected to {target} twice.", node=source)
            edges.add((source, output, target))
    for node in definition.nodes:
        is_trigger = node.type.startswith("trigger:")
        if is_trigger == bool(definition.incoming(node.name)):
            yield miswired("A trigger takes no input." if is_trigger else "Nothing leads to this node.", node=node.name)
        for name in set(map(str, node.include_outputs_from or ())) - definition.ancestors(node.name):
            message = f"{quote(name)} is not a node that leads to this one."
            yield WorkflowProblem(message, node=node.name, field="include_outputs_from")
    try:
        if all_ends_exist:
            definition.parents()
    except CycleError as error:
        cycle = error.args[1]
        yield miswired(f"The connections form a cycle: {' → '.join(cycle)}.", node=cycle[0])
