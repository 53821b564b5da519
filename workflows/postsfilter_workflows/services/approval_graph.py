"""Which nodes an approval covers, and checking that its page can show what they will do."""

from collections.abc import Iterator
from contextlib import suppress

from postsfilter.language import quote
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.pauses import APPROVAL_TYPE, APPROVED
from postsfilter_workflows.nodes.registry import get_node_type


def covered_nodes(definition: Definition, name: str) -> list[Node]:
    """The nodes that write or send, and are connected straight to the approval's first output."""
    return [node for node in _approved_children(definition, name) if _publishes(node)]


def later_nodes(definition: Definition, name: str) -> list[Node]:
    """The nodes that write or send after those. What they do may depend on results that are not known yet."""
    children = {node.name for node in _approved_children(definition, name)}
    later = (
        node for node in definition.nodes if node.name not in children and children & definition.ancestors(node.name)
    )
    return list(filter(_publishes, later))


def approval_problems(definition: Definition, is_whole: bool) -> Iterator[WorkflowProblem]:
    """`is_whole` is false for a run that may end at the approval, as a test of part of a workflow does."""
    for approval in (node for node in definition.nodes if node.type == APPROVAL_TYPE):
        covered = covered_nodes(definition, approval.name)
        if is_whole and not covered:
            message = "Connect what is to be approved, such as Post: create, straight to its output approved."
            yield WorkflowProblem(message, node=approval.name)
        for node in (node for node in covered if len(definition.incoming(node.name)) > 1):
            message = f"It may take items only from {quote(approval.name)}, whose page shows what it will do."
            yield WorkflowProblem(message, node=node.name, field="connections")
        for node in later_nodes(definition, approval.name):
            message = f"The page of {quote(approval.name)} names this node, but cannot show what it will write or send."
            yield WorkflowWarning(message, node=node.name)


def _approved_children(definition: Definition, name: str) -> list[Node]:
    names = {each.to for each in definition.connections if each.source == name and each.output in (None, APPROVED)}
    return [node for node in definition.nodes if node.name in names]


def _publishes(node: Node) -> bool:
    # A node that is not valid is reported as such.
    with suppress(InvalidWorkflow):
        return get_node_type(node).get_operation(node)[0].publishes
    return False
