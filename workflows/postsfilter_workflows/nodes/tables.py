"""The Table node."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from postsfilter.results import FIGURE_LABELS, format_figure
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.fields import is_number, read_field
from postsfilter_workflows.scripting.escaping import escape_markdown
from postsfilter_workflows.scripting.expressions import stringify
from postsfilter_workflows.scripting.forum_text import ForumText

MAX_ROWS, MAX_COLUMNS = 1_000, 20
# For a field that holds a title, the field beside it that has the link.
_LINKS = {"topic_title": "post_url", "title": "url"}


def get_heading(path: str) -> str:
    *parents, name = path.split(".")
    label = FIGURE_LABELS.get(name) or name.replace("_", " ").capitalize()
    return f"{label}, before" if "previous" in parents else label


class Table(Operation):
    """One item, `{"text": …}`, with a row of Markdown for each item. A topic's title links to its post."""

    runs_for_each = "input"

    columns: Names = parameter(
        ..., "The fields to show, such as `post.topic_title`.", widget="field", min_length=1, max_length=MAX_COLUMNS
    )
    headings: Names = parameter([], "A heading for each column. Without any, the fields' names are used.")
    if_empty: str = parameter("Nothing matched.", "The text where there are no items.", max_length=1_000)

    def review(self, review: Review) -> None:
        with review.catching("headings"):
            self._headings()

    def _headings(self) -> list[str]:
        if self.headings and len(self.headings) != len(self.columns):
            raise NodeError(f"There are {len(self.columns)} columns and {len(self.headings)} headings.")
        return self.headings or list(map(get_heading, self.columns))

    def run(self, context: Context) -> Iterator[Json]:
        items = [item["json"] for item in islice(context.items(), MAX_ROWS + 1)]
        if len(items) > MAX_ROWS:
            raise NodeError(f"A table may have {MAX_ROWS:,} rows. Put a Limit node before this one.")
        forum_text = ForumText(context)
        is_numeric = [all(is_number(read_field(item, path) or 0) for item in items) for path in self.columns]
        rows = [
            list(map(escape_markdown, self._headings())),
            ["---:" if each else "---" for each in is_numeric],
            *([_cell(item, path, forum_text) for path in self.columns] for item in items),
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        yield {"text": table if items else escape_markdown(self.if_empty)}


def _cell(item: Json, path: str, forum_text: ForumText) -> str:
    parent_path, _, name = path.rpartition(".")
    text = escape_markdown(_as_text(name, read_field(item, path)))
    parent = read_field(item, parent_path) if parent_path and name in _LINKS else item
    link = parent.get(_LINKS.get(name, "")) if isinstance(parent, dict) else None
    return f"[{text}]({link})" if isinstance(link, str) and forum_text.is_site_link(link) else text


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(stringify, value))
    if not is_number(value) or name == "id" or name.endswith("_id"):
        return stringify(value)
    return format_figure(name, value if name.endswith(("_share", "_seconds")) else round(value, 2))


NODE_TYPES = [NodeType("action:table", "Table", "Writes the items as a table, in the field `text`.", Table)]
