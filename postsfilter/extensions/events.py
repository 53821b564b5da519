"""What can be registered for the change log."""

from collections.abc import Callable
from dataclasses import dataclass

from postsfilter.models import Event


@dataclass(frozen=True)
class EventType:
    name: str
    description: str
    # Whether such an event can change a serialized post, or who sees it.
    changes_posts: bool


@dataclass(frozen=True)
class Consumer:
    name: str
    handle: Callable[[Event], object]
    # None means every type.
    types: frozenset[str] | None
    on_gap: Callable[[], object] | None
