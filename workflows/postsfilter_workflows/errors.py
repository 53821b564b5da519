from dataclasses import dataclass
from datetime import datetime

from postsfilter.errors import PostsFilterError, ValidationErrors
from postsfilter.language import Problem


class NodeError(PostsFilterError):
    """A node cannot do its work, and retrying it will not help."""


class TemporaryError(NodeError):
    """A node failed in a way that may pass, so it is retried if its `retries` setting allows."""


class Suspended(Exception):
    """The node waits until this time, holding no worker, and then runs again from its start. It is no failure."""

    def __init__(self, until: datetime) -> None:
        self.until = until


@dataclass(frozen=True)
class WorkflowProblem(Problem):
    """A problem with a workflow, with the node and the field that it is in."""

    node: str | None = None
    field: str | None = None

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.node, self.field)))
        return f"{place}: {super().__str__()}" if place else super().__str__()


@dataclass(frozen=True)
class WorkflowWarning(WorkflowProblem):
    """Something that is likely to go wrong in a run. Pages show it apart from ordinary notes."""

    level: str = "warning"


class InvalidWorkflow(ValidationErrors):
    errors: list[WorkflowProblem]
