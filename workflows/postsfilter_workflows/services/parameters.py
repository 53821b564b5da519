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
from postsfilter_workflows.scripting.expressions import Expression, stringify, unwrap_markdown
from postsfilter_workflows.scripting.forum_text import ForumText
from postsfilter_workflows.scripting.interpolation import interpolate
from postsfilter_workflows.scripting.sandbox import Sandbox, ScriptError, open_sandbox
from postsfilter_workflows.services.validation import find_expressions

TOO_LARGE = f"A node's expressions may give at most {MAX_BYTES // 2**20} MB."


class ParameterEvaluator:
    """Evaluates a node's expressions. A sandbox starts when first needed, and `sandboxes` closes it."""

    def __init__(self, context: Context, operation: type[Operation]) -> None:
        self._context, self._operation = context, operation
        self.expressions = find_expressions(context.node)
        self.sandboxes = ExitStack()
        self._forum_text = ForumText(context)

    def evaluate(self) -> dict[str, Any]:
        """Return the values, for the current item, of the parameters that hold expressions."""
        limit = SizeLimit(TOO_LARGE)
        return {name: self._evaluate_parameter(name, limit) for name in self.expressions}

    def _evaluate_parameter(self, name: str, limit: SizeLimit) -> Any:
        source = self._context.node.parameters[name]
        if (widget := self._operation.get_widget(name)) != "markdown":
            return interpolate(source, lambda expression: self._evaluate_expression(name, limit, expression)[0], widget)
        # Markdown is escaped as a whole, because whether a character is markup depends on what stands beside it.
        results = {expression.code: self._with_mask(name, limit, expression) for expression in self.expressions[name]}
        text = interpolate(source, lambda expression: results[expression.code][0])
        masked = interpolate(source, lambda expression: results[expression.code][1])
        return escaping.escape_masked(text, masked, escaping.has_html_block(source)) if isinstance(text, str) else text

    def _evaluate_expression(self, name: str, limit: SizeLimit, expression: Expression) -> tuple[Any, bool]:
        """Return the expression's value, and whether it was written as markdown(value)."""
        try:
            value, is_markdown = unwrap_markdown(self._run(self._sandbox, expression, self._context.item))
        except ScriptError as error:
            reason = expressions.explain_python_error(str(error))
            raise NodeError(f"{name}: {{{{ {expression.source} }}}} failed. {reason}.") from None
        limit.count(value)
        if not self._operation.takes_secrets and self._context.secret_mark in str(value):
            raise NodeError(f"{name}: secret() works only in the HTTP request node.")
        return value, is_markdown

    def _with_mask(self, name: str, limit: SizeLimit, expression: Expression) -> tuple[Any, Any]:
        """Return the value and a masked copy, from a second run on masked items that shows where forum text went."""
        value, is_markdown = self._evaluate_expression(name, limit, expression)
        text = stringify(value)
        if is_markdown or not escaping.has_syntax(text) or self._forum_text.is_node_markdown(text):
            return value, value
        try:
            result = self._run(self._masked_sandbox, expression, self._forum_text.mask(self._context.item))
        except ScriptError:
            return escaping.flatten_and_mask(text)
        SizeLimit(TOO_LARGE).count(result)
        masked = stringify(result)
        return (text, masked) if escaping.is_masked_copy(masked, text) else escaping.flatten_and_mask(text)

    def _run(self, session: Sandbox, expression: Expression, item: Item) -> Any:
        return session.run(f"json = item['json']\n{expression.code}", item=item, index=self._context.index)

    @cached_property
    def _sandbox(self) -> Sandbox:
        return self._start_sandbox(list(self.expressions), lambda value: value)

    @cached_property
    def _masked_sandbox(self) -> Sandbox:
        names = [name for name in self.expressions if self._operation.get_widget(name) == "markdown"]
        return self._start_sandbox(names, self._forum_text.mask)

    def _start_sandbox(self, names: list[str], convert: Callable[[Any], Any]) -> Sandbox:
        trees = [expression.tree for name in names for expression in self.expressions[name]]
        with ExitStack() as on_failure:
            session = on_failure.enter_context(open_sandbox(self._context))
            session.run(expressions.PRELUDE, _secret_mark=self._context.secret_mark)
            variables.load_variables(session, self._context, trees, convert)
            self.sandboxes.push(on_failure.pop_all())
        return session
