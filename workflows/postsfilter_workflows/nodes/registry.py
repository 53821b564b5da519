"""Looking up node types: the built-in ones, and those that plugins have added."""

from postsfilter.extensions import registry
from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem
from postsfilter_workflows.nodes import (
    NodeType,
    charts,
    email,
    flow,
    http,
    lists,
    notify,
    pauses,
    posts,
    refresh,
    scripts,
    summaries,
    tables,
    topics,
)

BUILT_IN_TYPES = {
    node_type.name: node_type
    for module in (posts, topics, summaries, lists, tables, charts, scripts, flow, pauses, email, notify, http, refresh)
    for node_type in module.NODE_TYPES
}
_FIRST_RELEASE = (
    "post",
    "create_post",
    "topic",
    "code",
    "template",
    "if",
    "merge",
    "email",
    "http_request",
    "refresh_forum",
)
RESERVED_TYPES = {name: BUILT_IN_TYPES[name] for name in (f"action:{each}" for each in _FIRST_RELEASE)}


def node_types() -> dict[str, NodeType]:
    """Every node type by name: the triggers, the built-in actions, and then plugins' actions.

    A plugin keeps a name that it had before a built-in node did. It cannot replace any other.
    """
    return registry.triggers | BUILT_IN_TYPES | registry.node_types | RESERVED_TYPES


def get_node_type(node: Node) -> NodeType:
    types = node_types()
    if node.type not in types:
        message, suggestion = f"There is no node type {quote(node.type)}.", closest_match(node.type, types)
        raise InvalidWorkflow([WorkflowProblem(message, suggestion=suggestion, node=node.name, field="type")])
    return types[node.type]
