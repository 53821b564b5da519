"""Every node type: ours, and those that plugins have added."""

from typing import Any

from django.core import checks

from postsfilter.extensions import registry
from postsfilter.language import closest_match, quote
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem
from postsfilter_workflows.nodes import NodeType, email, flow, http, posts, refresh, scripts, topics, triggers

_BUILT_IN = {
    node_type.name: node_type
    for module in (triggers, posts, topics, scripts, flow, email, http, refresh)
    for node_type in module.NODE_TYPES
}


def node_types() -> dict[str, NodeType]:
    return _BUILT_IN | registry.node_types | _BUILT_IN


def type_of(node: Node) -> NodeType:
    known = node_types()
    if node.type not in known:
        message, suggestion = f"There is no node type {quote(node.type)}.", closest_match(node.type, known)
        raise InvalidWorkflow([WorkflowProblem(message, suggestion=suggestion, node=node.name, field="type")])
    return known[node.type]


def check_node_types(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(
            f"A plugin's node type {name!r} needs a name of its own that begins with action:.", id="postsfilter.E007"
        )
        for name in registry.node_types
        if name in _BUILT_IN or not name.startswith("action:")
    ]
