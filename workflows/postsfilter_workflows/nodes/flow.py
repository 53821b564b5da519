"""The nodes that split and join branches."""

from collections.abc import Iterator
from itertools import count, zip_longest
from typing import Any, Literal

from postsfilter_workflows.nodes import Context, Json, NodeType, Operation, Review, parameter


class If(Operation):
    condition: Any = parameter(..., "An expression, such as `{{ json.post.like_count > 5 }}`.", widget="expression")

    def review(self, review: Review) -> None:
        typed = review.node.parameters["condition"]
        text = str(typed).strip()
        if isinstance(typed, str) and not (text.startswith("{{") and text.count("{{") == 1 and text.endswith("}}")):
            review.error("condition", "Write one {{ expression }} and nothing else: a text is always true.")

    def run(self, context: Context) -> Iterator[tuple[str, Json]]:
        yield ("true" if self.condition else "false"), context.item["json"]


class Merge(Operation):
    runs_for_each = "input"

    mode: Literal["append", "position"] = parameter(
        "append",
        "List the branches in turn, or combine their items by position. A repeated field gets a number: `post_2`.",
        widget="fixed",
    )

    def run(self, context: Context) -> Iterator[Json]:
        if self.mode == "append":
            yield from (item["json"] for item in context.items())
            return
        lengths = [sum(1 for _ in items) for items in context.inputs()]
        if len(set(lengths)) > 1:
            counts = " and ".join(f"{length:,}" for length in lengths)
            context.warn(f"The branches have {counts} items, so those at one position may not belong together.")
        for items in zip_longest(*context.inputs()):
            merged: Json = {}
            for name, value in (field for item in items if item for field in item["json"].items()):
                free_names = (f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in merged)
                merged[name if merged.get(name, value) == value else next(free_names)] = value
            yield merged


NODE_TYPES = [
    NodeType("action:if", "If", "Sends each item one of two ways.", If, outputs=("true", "false")),
    NodeType("action:merge", "Merge", "Joins branches, after all of them have ended.", Merge),
]
