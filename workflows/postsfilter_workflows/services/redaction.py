"""A workflow as it may be stored or exported: without the secrets that were typed into it."""

from collections.abc import Iterator

from postsfilter_workflows.definitions.definition import Definition, Node, read_definition
from postsfilter_workflows.definitions.literal_secrets import Redaction
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.registry import type_of


def without_secrets(definition: Definition, to_store: bool = False) -> Definition:
    copy = read_definition(definition.as_json())
    for node in copy.nodes:
        node.parameters |= {name: redaction.value for name, redaction in _redactions(node, to_store).items()}
    return copy


def typed_secrets(definition: Definition) -> Iterator[WorkflowProblem]:
    """An error for each parameter that loses a secret when it is stored, and a warning for each that keeps one."""
    for node in definition.nodes:
        exported = _redactions(node, to_store=False)
        for name, stored in _redactions(node, to_store=True).items():
            if stored.message:
                yield WorkflowProblem(stored.message, node=node.name, field=name)
            elif exported[name].secrets:
                yield WorkflowWarning(exported[name].warning, node=node.name, field=name)


def _redactions(node: Node, to_store: bool) -> dict[str, Redaction]:
    try:
        return type_of(node).operation_of(node)[0].redactions(node, to_store)
    except InvalidWorkflow:
        # A draft may hold a node of an unknown type, whose parameters mean nothing here.
        return {}
