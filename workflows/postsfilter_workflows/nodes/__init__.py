"""Node types. What this module exports is what a plugin's node is made of."""

from postsfilter_workflows.context import Context
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.nodes.base import NodeType, Operation, Review, parameter

__all__ = ["Context", "NodeError", "NodeType", "Operation", "Review", "TemporaryError", "parameter"]
