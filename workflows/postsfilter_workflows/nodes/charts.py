"""The Chart node."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from postsfilter.language import quote
from postsfilter_workflows.delivery.drawing import MAX_POINTS, MAX_SERIES, Series
from postsfilter_workflows.delivery.pictures import add_chart
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, Operation, parameter
from postsfilter_workflows.nodes.lists import field_parameter
from postsfilter_workflows.nodes.tables import get_heading
from postsfilter_workflows.runtime.fields import is_number, read_field
from postsfilter_workflows.scripting.expressions import stringify

_MAX_VALUE = 10**15
# By the ending of a figure's name, the unit that it is drawn in and the factor to that.
_UNITS = {"_share": ("%", 100), "_seconds": ("hours", 1 / 3_600)}


class Chart(Operation):
    """One item, `{"text": …}`, whose Markdown shows the picture in a post, an e-mail or a notification."""

    runs_for_each = "input"

    label_field: str = field_parameter("What names each point, such as `name`.")
    value_fields: Names = parameter(
        ..., "The numbers to draw, such as `posts`.", widget="field", min_length=1, max_length=MAX_SERIES
    )
    kind: Literal["bar", "line"] = parameter("bar", "How they are drawn.", widget="fixed")
    title: str = parameter(
        "", "It stands above the chart, and describes it to those who cannot see it.", max_length=200
    )

    def run(self, context: Context) -> Iterator[Json]:
        items = [item["json"] for item in islice(context.items(), MAX_POINTS + 1)]
        if len(items) > MAX_POINTS:
            raise NodeError(f"A chart may have {MAX_POINTS} points. Group by a longer period, or use a Limit node.")
        if not items:
            yield {"text": "There is nothing to draw."}
            return
        labels = [stringify(read_field(item, self.label_field)) for item in items]
        series = [_read_series(items, path) for path in self.value_fields]
        yield {"text": add_chart(context, self.kind, self.title, labels, series)}


def _read_series(items: list[Json], path: str) -> Series:
    values = [read_field(item, path) for item in items]
    if not all(value is None or (is_number(value) and abs(value) <= _MAX_VALUE) for value in values):
        raise NodeError(f"value_fields: {quote(path)} must hold numbers, of up to {_MAX_VALUE:,}.")
    unit, factor = next((each for ending, each in _UNITS.items() if path.endswith(ending)), ("", 1))
    name = f"{get_heading(path)} ({unit})" if unit else get_heading(path)
    return name, [value and value * factor for value in values]


NODE_TYPES = [NodeType("action:chart", "Chart", "Draws the items as a picture, in the field `text`.", Chart)]
