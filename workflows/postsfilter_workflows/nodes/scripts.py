"""The Code and Template nodes."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar, Literal

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.base import Json, NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.sizes import MAX_BYTES, SizeLimit
from postsfilter_workflows.scripting import expressions, templating, variables
from postsfilter_workflows.scripting.escaping import escape_markdown, has_html_block
from postsfilter_workflows.scripting.forum_text import ForumText
from postsfilter_workflows.scripting.sandbox import DEFAULT_MEMORY_MB, ScriptError, sandbox

MAX_SCRIPT_CHARACTERS = 100_000
# Of what a template has written before a value, enough to tell whether the value starts a line or an address.
_CONTEXT_CHARACTERS = 60


class _Script(Operation):
    runs_for_each: ClassVar[str] = "input"

    mode: Literal["all_items", "each_item"] = parameter(
        "all_items", "Once with `items`, or for each `item`.", widget="fixed"
    )

    def _turns(self, context: Context) -> Iterator[dict[str, Any]]:
        if self.mode == "all_items":
            yield {}
        else:
            yield from ({"item": item, "index": index} for index, item in enumerate(context.items()))


def _located(message: str, line: int | None, turn: dict[str, Any]) -> NodeError:
    place = ", ".join(filter(None, (line and f"line {line}", f"item {turn['index']}" if turn else "")))  # type: ignore[arg-type]
    return NodeError(f"{message} ({place})" if place else message)


class Code(_Script):
    code: str = parameter(
        ..., "Python that returns a dictionary or a list of them.", widget="code", max_length=MAX_SCRIPT_CHARACTERS
    )
    memory_limit_mb: float = parameter(DEFAULT_MEMORY_MB, "Besides what its input takes.", gt=0, le=2_048)

    def review(self, review: Review) -> None:
        with review.of("code"):
            self._tree()

    def _tree(self) -> ast.AST:
        try:
            return ast.parse(self.code)
        except SyntaxError as error:
            raise NodeError(f"SyntaxError: {error.msg} (line {error.lineno})") from None
        except (ValueError, RecursionError, MemoryError):
            raise NodeError("The code nests too deep.") from None

    def run(self, context: Context) -> Iterator[Json]:
        with sandbox(context, self.memory_limit_mb) as box:
            variables.load_variables(box, context, [self._tree()])
            for turn in self._turns(context):
                try:
                    yield from _as_items(box.run(self.code, **turn), may_be_none=bool(turn))
                except ScriptError as error:
                    raise _located(str(error), error.line, turn) from None


def _as_items(result: Any, may_be_none: bool) -> Iterator[Json]:
    results = [] if result is None and may_be_none else list(result) if isinstance(result, list | tuple) else [result]
    del result
    results.reverse()
    while results:
        each = results.pop()
        if not isinstance(each, dict):
            raise NodeError(f"The code must return a dictionary or a list of them, not {type(each).__name__}.")
        yield each["json"] if each.keys() == {"json"} and isinstance(each["json"], dict) else each


class Template(_Script):
    template: str = parameter(
        ...,
        "Markdown, with `{{ values }}`, `{% for %}` and `{% if %}`.",
        widget="template",
        max_length=MAX_SCRIPT_CHARACTERS,
    )

    def review(self, review: Review) -> None:
        with review.of("template"):
            trees = templating.compile_template(self.template).trees
            uses_json = any(
                isinstance(part, ast.Name) and part.id == "json" for tree in trees for part in ast.walk(tree)
            )
            if uses_json and self.mode == "all_items":
                raise NodeError(
                    "json is there only with the mode each_item."
                    " Write {% for item in items %}, and item.json inside the loop."
                )

    def run(self, context: Context) -> Iterator[Json]:
        template, forum_text = templating.compile_template(self.template), ForumText(context)
        with sandbox(context) as box:
            box.run(expressions.PRELUDE)
            variables.load_variables(box, context, template.trees)
            for turn in self._turns(context):
                item = turn["item"]["json"] if turn else {}
                try:
                    pieces = box.run(template.code, **turn, **({"json": item} if turn else {}))
                except ScriptError as error:
                    line = error.line and template.lines[error.line - 1]
                    raise _located(expressions.in_plain_words(str(error)), line, turn) from None
                yield item | {"text": "".join(self._as_markdown(pieces, forum_text)).strip()}

    def _as_markdown(self, pieces: list[Any], forum_text: ForumText) -> Iterator[str]:
        """The template's own text as it is. A value is escaped, unless markdown() vouches for it."""
        too_long, in_html = f"A template may write at most {MAX_BYTES // 2**20} MB.", has_html_block(self.template)
        # Once before the work of escaping, and again as that lengthens the text.
        SizeLimit(too_long).count(pieces)
        limit, before = SizeLimit(too_long), ""
        for piece, following in pairwise([*pieces, ""]):
            value, is_markdown = (piece, True) if isinstance(piece, str) else expressions.unwrap_markdown(piece[0])
            text = expressions.as_text(value)
            if isinstance(value, str | list | dict | tuple) and not is_markdown and not forum_text.is_link(text):
                text = escape_markdown(text, in_html, before, following[:1] if isinstance(following, str) else "")
            limit.count_bytes(len(text))
            before = (before + text[-_CONTEXT_CHARACTERS:])[-_CONTEXT_CHARACTERS:]
            yield text


NODE_TYPES = [
    NodeType("action:code", "Code", "Runs Python in a sandbox, with no files or network.", Code),
    NodeType("action:template", "Template", "Writes Markdown from items, as the field `text`.", Template),
]
