"""The Code and Template nodes."""

import ast
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, Literal

from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.sizes import MAX_BYTES, SizeLimit
from postsfilter_workflows.scripting import expressions, templating, variables
from postsfilter_workflows.scripting.escaping import escape_markdown, has_html_block
from postsfilter_workflows.scripting.forum_text import ForumText
from postsfilter_workflows.scripting.sandbox import DEFAULT_MEMORY_MB, ScriptError, open_sandbox

MAX_SCRIPT_CHARACTERS = 100_000
# How much of the text before a value is kept, to tell whether the value starts a line or is part of a URL.
_CONTEXT_CHARACTERS = 60


class _Script(Operation):
    runs_for_each = "input"

    mode: Literal["all_items", "each_item"] = parameter(
        "all_items", "Run once with all `items`, or once for each `item`.", widget="fixed"
    )

    def _invocations(self, context: Context) -> Iterable[Json]:
        """The extra variables for each run of the script."""
        if self.mode == "all_items":
            return [{}]
        return ({"item": item, "index": index} for index, item in enumerate(context.items()))


def _error_at(message: str, line: int | None, inputs: Json) -> NodeError:
    places = [f"line {line}"] if line else []
    if inputs:
        places.append(f"item {inputs['index']}")
    return NodeError(f"{message} ({', '.join(places)})" if places else message)


class Code(_Script):
    code: str = parameter(
        ..., "Python that returns a dictionary or a list of them.", widget="code", max_length=MAX_SCRIPT_CHARACTERS
    )
    memory_limit_mb: float = parameter(DEFAULT_MEMORY_MB, "Memory for the code, on top of its input.", gt=0, le=2_048)

    def review(self, review: Review) -> None:
        with review.catching("code"):
            self._parse()

    def _parse(self) -> ast.AST:
        try:
            return ast.parse(self.code)
        except SyntaxError as error:
            raise NodeError(f"SyntaxError: {error.msg} (line {error.lineno})") from None
        except (ValueError, RecursionError, MemoryError):
            raise NodeError("The code nests too deep.") from None

    def run(self, context: Context) -> Iterator[Json]:
        with open_sandbox(context, self.memory_limit_mb) as interpreter:
            variables.load_variables(interpreter, context, [self._parse()])
            for inputs in self._invocations(context):
                try:
                    yield from _to_items(interpreter.run(self.code, **inputs), may_be_none=bool(inputs))
                except ScriptError as error:
                    raise _error_at(str(error), error.line, inputs) from None


def _to_items(result: Any, may_be_none: bool) -> Iterator[Json]:
    if result is None and may_be_none:
        return
    pending = list(reversed(result)) if isinstance(result, list | tuple) else [result]
    del result  # So that each value is freed once it has been yielded.
    while pending:
        value = pending.pop()
        if not isinstance(value, dict):
            raise NodeError(f"The code must return a dictionary or a list of them, not {type(value).__name__}.")
        yield value["json"] if value.keys() == {"json"} and isinstance(value["json"], dict) else value


class Template(_Script):
    template: str = parameter(
        ...,
        "Markdown, with `{{ values }}`, `{% for %}` and `{% if %}`.",
        widget="template",
        max_length=MAX_SCRIPT_CHARACTERS,
    )

    def review(self, review: Review) -> None:
        with review.catching("template"):
            trees = templating.compile_template(self.template).trees
            names = {part.id for tree in trees for part in ast.walk(tree) if isinstance(part, ast.Name)}
            if "json" in names and self.mode == "all_items":
                raise NodeError(
                    "json is there only with the mode each_item."
                    " Write {% for item in items %}, and item.json inside the loop."
                )

    def run(self, context: Context) -> Iterator[Json]:
        template = templating.compile_template(self.template)
        forum_text = ForumText(context)
        with open_sandbox(context) as interpreter:
            interpreter.run(expressions.PRELUDE)
            variables.load_variables(interpreter, context, template.trees)
            for inputs in self._invocations(context):
                item = inputs["item"]["json"] if inputs else {}
                try:
                    pieces = interpreter.run(template.code, **inputs, **({"json": item} if inputs else {}))
                except ScriptError as error:
                    line = error.line and template.lines[error.line - 1]
                    raise _error_at(expressions.explain_python_error(str(error)), line, inputs) from None
                yield item | {"text": "".join(self._render(pieces, forum_text)).strip()}

    def _render(self, pieces: list[Any], forum_text: ForumText) -> Iterator[str]:
        """Yield the template's own text unchanged, and each value escaped unless it was wrapped in markdown()."""
        too_long = f"A template may write at most {MAX_BYTES // 2**20} MB."
        in_html = has_html_block(self.template)
        # The size is checked before the work of escaping, and again afterwards, as escaping lengthens the text.
        SizeLimit(too_long).count(pieces)
        limit, before = SizeLimit(too_long), ""
        for piece, following in pairwise([*pieces, ""]):
            value, is_markdown = (piece, True) if isinstance(piece, str) else expressions.unwrap_markdown(piece[0])
            text = expressions.stringify(value)
            if isinstance(value, str | list | dict | tuple) and not is_markdown and not forum_text.is_link(text):
                text = escape_markdown(text, in_html, before, following[:1] if isinstance(following, str) else "")
            limit.count_bytes(len(text))
            before = (before + text[-_CONTEXT_CHARACTERS:])[-_CONTEXT_CHARACTERS:]
            yield text


NODE_TYPES = [
    NodeType("action:code", "Code", "Runs Python in a sandbox, with no files or network.", Code),
    NodeType("action:template", "Template", "Writes Markdown from items, as the field `text`.", Template),
]
