"""Filters with a fixed set of values: what kind a post or topic is, and what state it is in."""

from typing import TYPE_CHECKING

from django.db.models import Q

from postsfilter.conditions import OnPost, OnTopic
from postsfilter.models import Topic
from postsfilter.sql import either, never

if TYPE_CHECKING:
    from postsfilter.registry import Registry

POST_TYPES = {
    "first": Q(number=1),
    "reply": Q(number__gt=1),
    "whisper": Q(whisper=True),
    "regular": Q(whisper=False),
    "all": ~never(),
}
TOPIC_TYPES = {kind.value: Q(kind=kind) for kind in (Topic.Kind.REGULAR, Topic.Kind.DRAFT)}
STATUSES = {
    "open": Q(closed=False, archived=False),
    "closed": Q(closed=True),
    "archived": Q(archived=True),
    "listed": Q(listed=True),
    "unlisted": Q(listed=False),
    "noreplies": Q(reply_count=0),
    "single_user": Q(participant_count__lte=1),
}
CLOSE_REASONS = {reason: Q(close_reason=reason) for reason in Topic.CloseReason.values}


def register(registry: "Registry") -> None:
    def add(name: str, on: type[OnPost | OnTopic], tests: dict[str, Q], example: str, description: str) -> None:
        registry.add_filter(
            name,
            lambda values, _: on(either([tests[value] for value in dict.fromkeys(values)])),
            choices=list(tests),
            description=description,
            examples=[f"{name}:{example}"],
        )

    add("post_type", OnPost, POST_TYPES, "first", "First posts, replies, whispers, or all but whispers.")
    add("topic_type", OnTopic, TOPIC_TYPES, "draft", "Posts in regular topics, or in drafts.")
    add("status", OnTopic, STATUSES, "noreplies", "Posts in topics in this state.")
    add(
        "close_reason",
        OnTopic,
        CLOSE_REASONS,
        "completed",
        "Why the topic was closed, or that it was reopened.",
    )
