"""Evaluating the expressions in a node's parameters."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.utils.functional import cached_property

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import Item
from postsfilter_workflows.runtime.sizes import MAX_BYTES, SizeLimit
from postsfilter_workflows.scripting import escaping, expressions, variables
from postsfilter_workflows.scripting.expressions import Expression, as_text, unwrap_markdown
from postsfilter_workflows.scripting.forum_text import ForumText
from postsfilter_workflows.scripting.interpolation import interpolate
from postsfilter_workflows.scripting.sandbox import Sandbox, ScriptError, sandbox
from postsfilter_workflows.services.validation import expressions_of

TOO_LARGE = f"A node's expressions may give at most {MAX_BYTES // 2**20} MB."


class Parameters:
    """Its sandboxes start when they are first needed, and `stack` closes them."""

    def __init__(self, context: Context, operation: type[Operation], stack: ExitStack) -> None:
        self.dynamic = expressions_of(context.node)
        self._context, self._operation, self._stack = context, operation, stack
        self._forum_text = ForumText(context)

    def computed(self) -> dict[str, Any]:
        """The values, for the item in hand, of the parameters that hold expressions."""
        limit = SizeLimit(TOO_LARGE)
        return {name: self._filled(name, limit) for name in self.dynamic}

    def _filled(self, name: str, limit: SizeLimit) -> Any:
        typed, widget = self._context.node.parameters[name], self._operation.widget_of(name)
        if widget != "markdown":
            return interpolate(typed, lambda expression: self._evaluate(name, limit, expression)[0], widget)
        # The text is escaped as a whole, because what is markup depends on what stands beside it.
        results = {each.code: self._with_masked_copy(name, limit, each) for each in self.dynamic[name]}
        text = interpolate(typed, lambda each: results[each.code][0])
        masked = interpolate(typed, lambda each: results[each.code][1])
        return escaping.escape_masked(text, masked, escaping.has_html_block(typed)) if isinstance(text, str) else text

    def _evaluate(self, name: str, limit: SizeLimit, expression: Expression) -> tuple[Any, bool]:
        """The value, and whether it was written as markdown(value)."""
        try:
            value, is_markdown = unwrap_markdown(self._run(self._box, expression, self._context.item))
        except ScriptError as error:
            reason = expressions.in_plain_words(str(error))
            raise NodeError(f"{name}: {{{{ {expression.source} }}}} failed. {reason}.") from None
        limit.count(value)
        if not self._operation.takes_secrets and self._context.secret_mark in str(value):
            raise NodeError(f"{name}: secret() works only in the HTTP request node.")
        return value, is_markdown

    def _with_masked_copy(self, name: str, limit: SizeLimit, expression: Expression) -> tuple[Any, Any]:
        """Evaluates it again on items whose titles and names are masked, which shows where these ended up."""
        value, is_markdown = self._evaluate(name, limit, expression)
        text = as_text(value)
        if is_markdown or not escaping.has_syntax(text) or self._forum_text.is_written_markdown(text):
            return value, value
        try:
            result = self._run(self._masked_box, expression, self._forum_text.masked(self._context.item))
        except ScriptError:
            return escaping.wholly_masked(text)
        SizeLimit(TOO_LARGE).count(result)
        masked = as_text(result)
        return (text, masked) if escaping.is_masked_copy(masked, text) else escaping.wholly_masked(text)

    def _run(self, box: Sandbox, expression: Expression, item: Item) -> Any:
        return box.run(f"json = item['json']\n{expression.code}", item=item, index=self._context.index)

    @cached_property
    def _box(self) -> Sandbox:
        return self._start(list(self.dynamic), lambda value: value)

    @cached_property
    def _masked_box(self) -> Sandbox:
        names = [name for name in self.dynamic if self._operation.widget_of(name) == "markdown"]
        return self._start(names, self._forum_text.masked)

    def _start(self, names: list[str], convert: Callable[[Any], Any]) -> Sandbox:
        with ExitStack() as starting:
            box = starting.enter_context(sandbox(self._context))
            box.run(expressions.PRELUDE, _secret_mark=self._context.secret_mark)
            variables.load_variables(
                box, self._context, [each.tree for name in names for each in self.dynamic[name]], convert
            )
            self._stack.push(starting.pop_all())
        return box
