"""Finding and removing the secrets that were typed into a workflow, before it is stored or exported."""

from collections.abc import Iterator
from typing import Any

from postsfilter_workflows.definitions.definition import Definition, Node, read_definition
from postsfilter_workflows.definitions.literal_secrets import Redaction
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.registry import get_node_type


def without_secrets(data: dict[str, Any], for_storage: bool = False) -> dict[str, Any]:
    """A draft or version without any typed secret, for a file that may be passed on.

    With `for_storage`, only the secrets that saving removes are left out. One that 0.1.0 stored may still hold them.
    """
    definition = read_definition(data)
    for node in definition.nodes:
        node.parameters |= {name: redaction.value for name, redaction in _redactions(node, for_storage).items()}
    return definition.as_json()


def secret_problems(definition: Definition) -> Iterator[WorkflowProblem]:
    """An error for each parameter that loses a secret when it is stored, and a warning for each that keeps one."""
    for node in definition.nodes:
        for name, exported in _redactions(node, for_storage=False).items():
            # Storing removes no more than exporting does, so a clean parameter needs no second scan.
            if exported.message and (message := _redactions(node, for_storage=True)[name].message):
                yield WorkflowProblem(message, node=node.name, field=name)
            elif exported.secrets:
                yield WorkflowWarning(exported.warning, node=node.name, field=name)


def _redactions(node: Node, for_storage: bool) -> dict[str, Redaction]:
    try:
        return get_node_type(node).get_operation(node)[0].redactions(node, for_storage)
    except InvalidWorkflow:
        # A draft may hold a node of an unknown type, whose parameters mean nothing here.
        return {}
