from dataclasses import dataclass

from postsfilter.errors import InvalidParts, PostsFilterError
from postsfilter.language import Problem


class NodeError(PostsFilterError):
    """A node cannot do its work. Trying again will not help."""


class TemporaryError(NodeError):
    """Trying again may help, so the node's retries apply."""


@dataclass(frozen=True)
class WorkflowProblem(Problem):
    """A problem with a workflow, and where it is."""

    node: str | None = None
    field: str | None = None

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.node, self.field)))
        return f"{place}: {super().__str__()}" if place else super().__str__()


@dataclass(frozen=True)
class WorkflowWarning(WorkflowProblem):
    """A note of something that is likely to go wrong, which pages set apart from the others."""

    level: str = "warning"


class InvalidWorkflow(InvalidParts):
    errors: list[WorkflowProblem]
