"""Putting the values of expressions into parameters. A value can never change the structure of a query or a URL."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from postsfilter.language import Node, Not, Query, Term, Value, parse, print_node, term
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.scripting.expressions import Expression, iter_expressions, split_expressions, stringify

Evaluate = Callable[[Expression], Any]

# A slot stands for an expression while a query is parsed. It is the expression's number, in private-use characters.
_SLOT = re.compile("\ue000([0-9]+)\ue001")


def interpolate(value: Any, evaluate: Evaluate, widget: str = "") -> Any:
    if isinstance(value, dict):
        return {key: interpolate(inner, evaluate) for key, inner in value.items()}
    if isinstance(value, list):
        return [interpolate(inner, evaluate) for inner in value]
    if not isinstance(value, str) or "{{" not in value:
        return value
    if widget == "query":
        return _fill_query(value, evaluate)
    pieces = split_expressions(value)
    if widget == "prompt":
        return "".join(
            piece if isinstance(piece, str) else mark_as_data(stringify(evaluate(piece))) for piece in pieces
        )
    if len(whole := split_expressions(value.strip())) == 1 and isinstance(whole[0], Expression):
        return evaluate(whole[0])
    texts = [piece if isinstance(piece, str) else stringify(evaluate(piece)) for piece in pieces]
    for position, piece in enumerate(pieces):
        # Values in a URL are percent-encoded, except for one at the very start, which supplies the base URL.
        if widget == "url" and position > 0 and isinstance(piece, Expression):
            texts[position] = quote(texts[position], safe="")
    return "".join(texts)


def mark_as_data(text: str) -> str:
    """Wrap a text in <forum_data> tags for a prompt. The text cannot close the tag itself."""
    return f"<forum_data>\n{re.sub(r'(?i)<(?=[/ ]*forum_data)', '‹', text)}\n</forum_data>"


def parse_with_slots(text: str) -> tuple[Query, list[Expression]]:
    if "\ue000" in text:
        raise NodeError("A query with expressions cannot hold the character U+E000.")
    expressions = list(iter_expressions(text))
    slotted = (
        piece if isinstance(piece, str) else f"\ue000{expressions.index(piece)}\ue001"
        for piece in split_expressions(text)
    )
    query = parse("".join(slotted))
    for problem in query.problems:
        if _SLOT.search(problem.fragment):
            raise NodeError("In a query, an expression can only be a value, as in tag:{{ json.name }}.")
        raise NodeError(str(problem))
    return query, expressions


def has_slot(node: Node) -> bool:
    return bool(_SLOT.search(print_node(node)))


def _fill_query(text: str, evaluate: Evaluate) -> str:
    query, expressions = parse_with_slots(text)
    results = [evaluate(expression) for expression in expressions]

    def fill_value(value: Value) -> list[Value]:
        whole = _SLOT.fullmatch(value.text)
        if whole and isinstance(result := results[int(whole[1])], list | tuple):
            return [replace(value, text=stringify(element)) for element in result]
        if any(not stringify(results[int(number)]).strip() for number in _SLOT.findall(value.text)):
            return [replace(value, text="")]
        return [replace(value, text=_SLOT.sub(lambda slot: stringify(results[int(slot[1])]), value.text))]

    def fill_node(node: Node) -> Any:
        if isinstance(node, Not):
            return Not(fill_node(node.child))
        if not isinstance(node, Term):
            return type(node)(tuple(map(fill_node, node.children)))
        if node.subquery is not None:
            return replace(node, subquery=fill_node(node.subquery))
        values = tuple(filled for value in node.values for filled in fill_value(value))
        if problems := term(node.key, *(value.text for value in values)).problems:
            raise NodeError(f"An expression in the query gave nothing usable: {problems[0]}")
        return Term(node.key, values)

    # The printed query parses back to exactly this tree.
    return str(Query(fill_node(query.root), tuple(map(fill_node, query.directives))))
