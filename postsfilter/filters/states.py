"""The filters with a fixed set of values: the type of a post or topic, and the state of a topic."""

from collections.abc import Callable

from django.db.models import Q

from postsfilter.db.expressions import match_nothing, or_all
from postsfilter.extensions.conditions import Condition, OnColumn, OnPost, OnTopicColumns
from postsfilter.extensions.filter import one_of
from postsfilter.extensions.registry import Registry
from postsfilter.models import Topic

# Maps each value to its test, and to the phrase that describes it.
Choices = dict[str, tuple[Q, str]]

POST_TYPES: Choices = {
    "first": (Q(number=1), "starting a topic"),
    "reply": (Q(number__gt=1), "written as a reply"),
    "whisper": (Q(whisper=True), "written as a whisper"),
    "regular": (Q(whisper=False), "written openly"),
    "all": (~match_nothing(), "of any type"),
}
TOPIC_TYPES: Choices = {
    "regular": (Q(kind=Topic.Kind.REGULAR), "in a regular topic"),
    "draft": (Q(kind=Topic.Kind.DRAFT), "in a draft"),
}
STATUSES: Choices = {
    "open": (Q(closed=False, archived=False), "in an open topic"),
    "closed": (Q(closed=True), "in a closed topic"),
    "archived": (Q(archived=True), "in an archived topic"),
    "listed": (Q(listed=True), "in a listed topic"),
    "unlisted": (Q(listed=False), "in an unlisted topic"),
    "noreplies": (Q(reply_count=0), "in a topic with no replies"),
    "single_user": (Q(participant_count__lte=1), "in a topic with one participant"),
}
CLOSE_REASONS: Choices = {
    "completed": (Q(close_reason="completed"), "in a topic closed as completed"),
    "not_planned": (Q(close_reason="not_planned"), "in a topic closed as not planned"),
    "duplicate": (Q(close_reason="duplicate"), "in a topic closed as a duplicate"),
    "reopened": (Q(close_reason="reopened"), "in a reopened topic"),
}


def _post_type_condition(test: Q) -> OnPost:
    """Only whispers have an index of their own for the planner to use."""
    return OnColumn(test, "whisper") if test == or_all([POST_TYPES["whisper"][0]]) else OnPost(test)


def register(registry: Registry) -> None:
    def add(name: str, condition: Callable[[Q], Condition], choices: Choices, example: str, description: str) -> None:
        registry.add_filter(
            name,
            lambda values, _: condition(or_all([choices[value][0] for value in dict.fromkeys(values)])),
            choices=list(choices),
            description=description,
            describe=lambda values, _: one_of(choices[value][1] for value in values),
            examples=[f"{name}:{example}"],
        )

    add("post_type", _post_type_condition, POST_TYPES, "first", "First posts, replies, whispers, or all but whispers.")
    add("topic_type", OnTopicColumns, TOPIC_TYPES, "draft", "Posts in regular topics, or in drafts.")
    add("status", OnTopicColumns, STATUSES, "noreplies", "Posts in topics in this state.")
    add(
        "close_reason", OnTopicColumns, CLOSE_REASONS, "completed", "Why the topic was closed, or that it was reopened."
    )
