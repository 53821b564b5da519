"""The note that a dry run reached none of the workflow's actions."""

from postsfilter.extensions import registry
from postsfilter.language import quote
from postsfilter_workflows.definitions.definition import Node, read_definition
from postsfilter_workflows.models import NodeRun, Run, Status
from postsfilter_workflows.nodes.registry import get_node_type, node_types


def no_action_note(run: Run, rows: list[NodeRun]) -> str | None:
    """A warning for a test that succeeded without reaching any node that posts, tags or sends."""
    if not (run.dry_run and run.workflow_id and run.status == Status.SUCCESS):
        return None
    nodes = read_definition(run.definition).nodes
    actions = [node.name for node in nodes if _is_action(node)]
    if any(sum(row.outputs.values()) for row in rows if row.name in actions):
        return None
    if actions:
        return f"No action ran in this test, because no item reached {', '.join(map(quote, actions))}."
    if any(node.type in registry.node_types for node in nodes):
        return None  # A plugin's node may be an action.
    return "No action ran in this test, because none of its nodes posts, tags or sends."


def _is_action(node: Node) -> bool:
    return node.type in node_types() and get_node_type(node).get_operation(node)[0].publishes
