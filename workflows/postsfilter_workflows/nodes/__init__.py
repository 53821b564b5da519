"""The built-in node types, and the public API with which a plugin writes its own. Start at `base`."""

from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.nodes.base import Json, Names, NodeType, Operation, Review, TriggerOperation, parameter
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.watch import Watch

__all__ = [
    "Context",
    "Json",
    "Names",
    "NodeError",
    "NodeType",
    "Operation",
    "Review",
    "TemporaryError",
    "TriggerOperation",
    "Watch",
    "parameter",
]
