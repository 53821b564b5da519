"""Evaluating the expressions in a node's parameters."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.utils.functional import cached_property

from postsfilter_workflows import escaping, expressions, scope
from postsfilter_workflows.checking import expressions_of
from postsfilter_workflows.context import Context
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.expressions import Expression, as_text, unwrap_markdown
from postsfilter_workflows.filling import fill
from postsfilter_workflows.forum_text import ForumText
from postsfilter_workflows.items import Item
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.sandbox import Sandbox, ScriptError, sandbox
from postsfilter_workflows.sizes import MAX_BYTES, SizeLimit

TOO_LARGE = f"A node's expressions may give at most {MAX_BYTES // 2**20} MB."


class Parameters:
    """Its sandboxes start when they are first needed, and `stack` closes them."""

    def __init__(self, context: Context, operation: type[Operation], stack: ExitStack) -> None:
        self.dynamic = expressions_of(context.node)
        self._context, self._operation, self._stack = context, operation, stack
        self._forum_text = ForumText(context)

    def computed(self) -> dict[str, Any]:
        """The values, for the item in hand, of the parameters that hold expressions."""
        limit, typed = SizeLimit(TOO_LARGE), self._context.node.parameters
        return {
            name: fill(typed[name], partial(self._evaluate, name, limit), self._operation.widget_of(name))
            for name in self.dynamic
        }

    def _evaluate(self, name: str, limit: SizeLimit, expression: Expression) -> Any:
        try:
            value, is_markdown = unwrap_markdown(self._run(self._box, expression, self._context.item))
        except ScriptError as error:
            reason = expressions.in_plain_words(str(error))
            raise NodeError(f"{name}: {{{{ {expression.source} }}}} failed. {reason}.") from None
        limit.count(value)
        if not self._operation.takes_secrets and self._context.secret_mark in str(value):
            raise NodeError(f"{name}: secret() works only in the HTTP request node.")
        if self._operation.widget_of(name) != "markdown" or is_markdown or not escaping.has_syntax(as_text(value)):
            return value
        return self._with_forum_text_escaped(name, expression, as_text(value))

    def _with_forum_text_escaped(self, name: str, expression: Expression, text: str) -> str:
        """Evaluates it again on items whose titles and names are masked, which shows where these ended up."""
        if self._forum_text.is_written_markdown(text):
            return text
        in_html = escaping.has_html_block(str(self._context.node.parameters[name]))
        try:
            masked = self._run(self._masked_box, expression, self._forum_text.masked(self._context.item))
        except ScriptError:
            return escaping.escape_markdown(text, in_html)
        SizeLimit(TOO_LARGE).count(masked)
        return escaping.escape_masked(text, as_text(masked), in_html)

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
            scope.provide(box, self._context, [each.tree for name in names for each in self.dynamic[name]], convert)
            self._stack.push(starting.pop_all())
        return box
