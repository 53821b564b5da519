"""Node types. What this module exports is what a plugin's node is made of."""

from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.nodes.base import NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.context import Context

__all__ = ["Context", "NodeError", "NodeType", "Operation", "Review", "TemporaryError", "parameter"]
