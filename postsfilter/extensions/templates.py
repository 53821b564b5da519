"""What a workflow template is. The core only stores templates; the workflows app builds them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

TemplateWorkflow = dict[str, Any] | Callable[..., dict[str, Any]]


@dataclass(frozen=True)
class Template:
    """A workflow that the gallery offers as a starting point."""

    key: str
    name: str
    description: str
    workflow: TemplateWorkflow
    yields_to_plugins: bool = False

    @property
    def takes_category(self) -> bool:
        return callable(self.workflow) and "category" in inspect.signature(self.workflow).parameters
