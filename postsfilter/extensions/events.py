"""What can be registered for the change log."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EventType:
    name: str
    description: str
    # Whether such an event can change a serialized post, or who sees it.
    changes_posts: bool
