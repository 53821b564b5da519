"""The template in which a model proposes a tag for each new topic, and a person approves it."""

from postsfilter.extensions import Registry
from postsfilter_workflows.definitions.builder import Json, node
from postsfilter_workflows.gallery import add_chain, new_topics, standing_query


def _build() -> list[Json]:
    meanings = "bug: something is broken. question: asks how to do something. feature: asks for something new."
    tagging = {"operation": "add_tags", "topic_id": "{{ json.post.topic_id }}", "tags": "{{ json.label }}"}
    return [
        standing_query("New topic", new_topics()),
        node(
            "Classify",
            "action:classify",
            {"labels": ["bug", "question", "feature"], "instructions": meanings},
            retries=1,
        ),
        node("Has a label", "action:filter", {"field": "label", "comparison": "is_not_empty"}),
        node("Ask", "action:approval", {"question": "Does this tag fit the topic?", "admins": True}),
        node("Tag", "action:topic", tagging),
    ]


def register(registry: Registry) -> None:
    description = "A language model picks a tag for each new topic, which is added once an admin has approved it."
    add_chain(registry, "ai_triage", "AI triage with approval", description, _build)
