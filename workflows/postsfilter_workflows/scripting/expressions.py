"""Parsing `{{ expressions }}`, which are Python in which `a.b` also reads a dictionary's key."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from postsfilter.language import quote
from postsfilter_workflows.definitions.json_values import iter_strings
from postsfilter_workflows.errors import NodeError

MAX_EXPRESSION_CHARACTERS = 2_000

# Runs in the sandbox before any expression.
PRELUDE = """
def _get(holder, name):
    if not isinstance(holder, dict):
        if not hasattr(holder, name):
            kind = 'null' if holder is None else 'a list' if isinstance(holder, list) else 'a single value'
            raise KeyError(name + ' (what comes before it is ' + kind + ')')
        return getattr(holder, name)
    if name not in holder:
        raise KeyError(name + ' (there are: ' + ', '.join([str(key) for key in holder][:30]) + ')')
    return holder[name]
def secret(name):
    return _secret_mark + name + _secret_mark
def markdown(text):
    return ('_markdown', text)
true, false, null = True, False, None
"""

# Python's most common errors, reworded for someone who does not know Python.
_PLAIN_ERRORS = {
    r"KeyError: (.*)": r"There is no field \1",
    r"IndexError.*": "A list has no item at that place. It may be empty",
    r"NameError: name '(\w+)'.*": r"Nothing is called \1. Write a field as in json.post.id, and a text in quotes",
    r"ZeroDivisionError.*": "It divides by zero",
    r"(?:Type|Attribute)Error: .*NoneType.*": "A value is null. Give one in its place, as in (json.name or '')",
    r"TypeError: (?:can only concatenate str|unsupported operand.* \+: .*'str').*": (
        "Only texts can be joined with +. Write str(…) around a number"
    ),
    r"TypeError: list indices.*": "A list's items go by number, as in items[0]",
    r"\w+Error: (.+)": r"Python says: \1",
}


@dataclass(frozen=True)
class Expression:
    source: str
    tree: ast.expr
    code: str


class _AttributesToKeyLookups(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(node.func, ast.Attribute):
            return self.generic_visit(node)
        method = ast.Attribute(self.visit(node.func.value), node.func.attr)
        return ast.Call(method, [*map(self.visit, node.args)], [*map(self.visit, node.keywords)])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Call(ast.Name("_get"), [self.visit(node.value), ast.Constant(node.attr)], [])


def compile_expression(source: str) -> Expression:
    wrapped = f"({source.strip()}\n)"
    try:
        if source.strip() and len(source) <= MAX_EXPRESSION_CHARACTERS:
            code = ast.unparse(_AttributesToKeyLookups().visit(ast.parse(wrapped, mode="eval").body))
            return Expression(source.strip(), ast.parse(wrapped, mode="eval").body, f"({code})")
        reason = f"it must have from 1 to {MAX_EXPRESSION_CHARACTERS:,} characters"
    except (SyntaxError, ValueError):
        reason = "write one such as json.post.like_count + 1, with each quote and bracket closed"
    except (RecursionError, MemoryError):
        reason = "it nests too deep"
    raise NodeError(f"{quote(source.strip())} is not an expression: {reason}.")


def read_expression(text: str, start: int) -> tuple[Expression, int]:
    """Return the expression whose {{ is at `start`, and its end. Each }} is tried, as one may close a dictionary."""
    errors = []
    closings = re.finditer(r"(?=\}\})", text[start : start + MAX_EXPRESSION_CHARACTERS + 10])
    for closing in islice(closings, 20):
        try:
            return compile_expression(text[start + 2 : start + closing.start()]), start + closing.start() + 2
        except NodeError as error:
            errors.append(error)
    raise errors[0] if errors else NodeError("A {{ is never closed. For the characters themselves, write {{ '{{' }}.")


@lru_cache(maxsize=256)
def split_expressions(text: str) -> tuple[str | Expression, ...]:
    pieces: list[str | Expression] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        pieces.append(text[position:start])
        expression, position = read_expression(text, start)
        pieces.append(expression)
    return tuple(piece for piece in (*pieces, text[position:]) if piece)


def iter_expressions(value: Any) -> Iterator[Expression]:
    """Yield the expressions in a parameter's value, at any depth of its lists and dictionaries."""
    for _, text in iter_strings(value):
        yield from (piece for piece in split_expressions(text) if isinstance(piece, Expression))


def stringify(value: Any) -> str:
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def unwrap_markdown(value: Any) -> tuple[Any, bool]:
    """Return the value, and whether it was written as markdown(value)."""
    is_markdown = isinstance(value, tuple) and len(value) == 2 and value[0] == "_markdown"
    return value[1] if is_markdown else value, is_markdown


def explain_python_error(python_error: str) -> str:
    """Reword one of Python's errors. The result has no full stop, so that a line number can follow."""
    for pattern, wording in _PLAIN_ERRORS.items():
        if match := re.fullmatch(pattern, python_error, re.DOTALL):
            return match.expand(wording)
    return python_error
