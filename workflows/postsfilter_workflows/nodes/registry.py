"""Looking up node types: the built-in ones, and those that plugins have added."""

from postsfilter.extensions import registry
from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem
from postsfilter_workflows.nodes import NodeType, email, flow, http, posts, refresh, scripts, topics, triggers

BUILT_IN_TYPES = {
    node_type.name: node_type
    for module in (triggers, posts, topics, scripts, flow, email, http, refresh)
    for node_type in module.NODE_TYPES
}


def node_types() -> dict[str, NodeType]:
    """Every node type by name. The built-in ones come first, and a plugin cannot replace one."""
    return BUILT_IN_TYPES | registry.node_types | BUILT_IN_TYPES


def get_node_type(node: Node) -> NodeType:
    types = node_types()
    if node.type not in types:
        message, suggestion = f"There is no node type {quote(node.type)}.", closest_match(node.type, types)
        raise InvalidWorkflow([WorkflowProblem(message, suggestion=suggestion, node=node.name, field="type")])
    return types[node.type]
