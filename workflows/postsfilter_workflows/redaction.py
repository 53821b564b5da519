"""A workflow as it may be stored and given out: without the secrets that were typed into it."""

from collections.abc import Iterator

from postsfilter_workflows.catalogue import type_of
from postsfilter_workflows.definition import Definition, Node, read_definition
from postsfilter_workflows.errors import Flaw, InvalidWorkflow
from postsfilter_workflows.literal_secrets import Redaction


def without_secrets(definition: Definition) -> Definition:
    copy = read_definition(definition.as_json())
    for node in copy.nodes:
        node.parameters |= {name: redaction.value for name, redaction in _redactions(node).items()}
    return copy


def typed_secrets(definition: Definition) -> Iterator[Flaw]:
    """A flaw for each parameter that `without_secrets` changes, or has changed."""
    for node in definition.nodes:
        for name, redaction in _redactions(node).items():
            if redaction.message:
                yield Flaw(redaction.message, node=node.name, field=name)


def _redactions(node: Node) -> dict[str, Redaction]:
    try:
        return type_of(node).operation_of(node)[0].redactions(node)
    except InvalidWorkflow:
        # A draft may hold a node of an unknown type, whose parameters mean nothing here.
        return {}
