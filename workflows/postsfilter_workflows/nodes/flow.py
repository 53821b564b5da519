"""The nodes that split and join branches."""

from collections.abc import Iterator
from itertools import count, zip_longest
from typing import Any, ClassVar, Literal

from postsfilter_workflows.nodes.base import Json, NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.context import Context


class If(Operation):
    condition: Any = parameter(..., "An expression, such as `{{ json.post.like_count > 5 }}`.", widget="expression")

    def review(self, review: Review) -> None:
        typed = review.node.parameters["condition"]
        if isinstance(typed, str) and not (
            typed.strip().startswith("{{") and typed.count("{{") == 1 and typed.strip().endswith("}}")
        ):
            review.error("condition", "Write one {{ expression }} and nothing else: a text is always true.")

    def run(self, context: Context) -> Iterator[tuple[str, Json]]:
        yield "true" if self.condition else "false", context.item["json"]


class Merge(Operation):
    runs_for_each: ClassVar[str] = "input"

    mode: Literal["append", "position"] = parameter(
        "append",
        "One branch after another, or the nth items of all as one. A repeated field gets a number: `post_2`.",
        widget="fixed",
    )

    def run(self, context: Context) -> Iterator[Json]:
        if self.mode == "append":
            yield from (item["json"] for item in context.items())
            return
        for items in zip_longest(*context.inputs()):
            merged: Json = {}
            for name, value in (field for item in items if item for field in item["json"].items()):
                free_names = (each for number in count(2) if (each := f"{name}_{number}") not in merged)
                merged[name if merged.get(name, value) == value else next(free_names)] = value
            yield merged


NODE_TYPES = [
    NodeType("action:if", "If", "Sends each item one of two ways.", If, outputs=("true", "false")),
    NodeType("action:merge", "Merge", "Joins branches, once all that can deliver have.", Merge),
]
