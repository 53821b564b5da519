"""The nodes that filter, sort, shorten and reshape a list of items without code."""

import math
import operator
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from postsfilter.language import fold, quote
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.runtime.fields import is_number, read_field
from postsfilter_workflows.scripting.expressions import stringify

_ORDERINGS = {"more_than": operator.gt, "at_least": operator.ge, "less_than": operator.lt, "at_most": operator.le}
_NEGATIONS = {"does_not_equal": "equals", "does_not_contain": "contains", "is_not_empty": "is_empty"}


def field_parameter(description: str) -> Any:
    return parameter(..., description, widget="field", min_length=1, max_length=500)


class Filter(Operation):
    """Texts are compared without regard to case. `contains` looks for a part of a text, or for an entry of a list."""

    field: str = field_parameter("The field to test, such as `post.like_count`.")
    comparison: Literal[
        "equals",
        "does_not_equal",
        "contains",
        "does_not_contain",
        "more_than",
        "at_least",
        "less_than",
        "at_most",
        "is_empty",
        "is_not_empty",
    ] = parameter("equals", "The test that an item must pass.", widget="fixed")
    value: Any = parameter(None, "What the field is compared with.")

    def review(self, review: Review) -> None:
        if not self.comparison.endswith("empty") and review.node.parameters.get("value") in (None, ""):
            review.error("value", "Give a value, or choose the comparison is_empty.")

    def run(self, context: Context) -> Iterator[Json]:
        actual = read_field(context.item["json"], self.field)
        if self._passes(_NEGATIONS.get(self.comparison, self.comparison), actual) != (self.comparison in _NEGATIONS):
            yield context.item["json"]

    def _passes(self, comparison: str, actual: Any) -> bool:
        if comparison == "is_empty":
            return actual in (None, "", [], {})
        if self.value in (None, ""):
            raise NodeError("value: Its expression gave nothing to compare with.")
        if actual is None:
            return False
        if comparison == "contains" and isinstance(actual, list):
            return any(self._passes("equals", entry) for entry in actual)
        if isinstance(actual, list | dict):
            raise NodeError(
                f"{quote(self.field)} holds several values. Test it with contains, or name one of its fields."
            )
        if comparison == "contains":
            return fold(stringify(self.value)) in fold(stringify(actual))
        return bool(_ORDERINGS.get(comparison, operator.eq)(_sort_key(actual), self._value_like(actual)))

    def _value_like(self, actual: Any) -> Any:
        """The editor gives every value as a text, so it is read as whatever the field holds."""
        text = fold(stringify(self.value).strip())
        try:
            if isinstance(actual, bool):
                return {"true": True, "yes": True, "false": False, "no": False}[text]
            return _read_number(text) if is_number(actual) else text
        except (KeyError, ValueError):
            kind = "true or false" if isinstance(actual, bool) else "a number"
            raise NodeError(
                f"value: {quote(self.field)} is {kind}, and {quote(stringify(self.value))} is not."
            ) from None


def _read_number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return int(text) if text.isdecimal() else float(text)


def _sort_key(value: Any) -> Any:
    return fold(value.strip()) if isinstance(value, str) else value


class Sort(Operation):
    """Items that are equal keep their order, and those whose field is null come last."""

    runs_for_each = "input"

    field: str = field_parameter("The field to sort by, such as `post.like_count`.")
    direction: Literal["ascending", "descending"] = parameter("ascending", "Which way.", widget="fixed")

    def run(self, context: Context) -> Iterator[Json]:
        keyed = [(_sort_key(read_field(item["json"], self.field)), item["json"]) for item in context.items()]
        known = [pair for pair in keyed if pair[0] is not None]
        if not any(all(isinstance(key, kind) for key, _ in known) for kind in (str, int | float)):
            raise NodeError(f"{quote(self.field)} must hold only texts, or only numbers, to be sorted.")
        yield from (
            fields for _, fields in sorted(known, key=operator.itemgetter(0), reverse=self.direction == "descending")
        )
        yield from (fields for key, fields in keyed if key is None)


class Limit(Operation):
    runs_for_each = "input"

    count: Id = parameter(10, "How many items to keep.", ge=1, le=10**9)
    keep: Literal["first", "last"] = parameter("first", "From which end.", widget="fixed")

    def run(self, context: Context) -> Iterator[Json]:
        items = context.items()
        kept = islice(items, self.count) if self.keep == "first" else deque(items, self.count)
        yield from (item["json"] for item in kept)


class SetFields(Operation):
    fields: dict[str, Any] = parameter(..., "The fields to add or replace, by name.", widget="pairs", min_length=1)
    keep_other_fields: bool = parameter(True, "The item keeps its other fields.")

    def run(self, context: Context) -> Iterator[Json]:
        yield (context.item["json"] if self.keep_other_fields else {}) | self.fields


NODE_TYPES = [
    NodeType("action:filter", "Filter", "Keeps the items whose field passes a test.", Filter),
    NodeType("action:sort", "Sort", "Puts the items in the order of a field.", Sort),
    NodeType("action:limit", "Limit", "Keeps the first or the last items.", Limit),
    NodeType("action:set_fields", "Set fields", "Adds fields to each item.", SetFields),
]
