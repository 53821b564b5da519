"""A tree as canonical text, which parses back to the same tree."""

import re
from difflib import SequenceMatcher

from postsfilter.language.limits import MAX_DEPTH, TOO_DEEP
from postsfilter.language.problems import InvalidFilter, Problem
from postsfilter.language.tree import And, Node, Not, Term, Value, needs_parentheses

_SAFE_BARE = re.compile(r"""[^\s,()"'“=][^\s,()]*""")


def print_value(value: Value) -> str:
    text = value.text
    if not _SAFE_BARE.fullmatch(text):
        text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
    return "=" + text if value.exact else text


def print_node(node: Node, depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise InvalidFilter([Problem(TOO_DEEP)])
    if isinstance(node, Term):
        return f"{node.key}:{','.join(map(print_value, node.values))}"
    if isinstance(node, Not):
        return "-" + _print_child(node.child, node, depth)
    separator = " " if isinstance(node, And) else " OR "
    return separator.join(_print_child(child, node, depth) for child in node.children)


def corrected(term: Term, right: str, wrong: str | None = None) -> str:
    """The term as typed, with one value or part of a value put right. Its negation and other values stay."""
    texts = [value.text for value in term.values]
    if wrong is None:
        wrong = max(texts, key=lambda text: (text != right, SequenceMatcher(None, text[:100].lower(), right).ratio()))
    start = term.origin.fragment.partition(":")[0] if term.origin else term.key
    part = re.compile(rf"(?<![^+@\s]){re.escape(wrong)}(?![^+\s])")
    values = (Value(part.sub(lambda _: right, each.text), each.exact and "=" not in start) for each in term.values)
    return f"{start}:{','.join(map(print_value, values))}"


def _print_child(child: Node, parent: Node, depth: int) -> str:
    if needs_parentheses(child, parent):
        return f"({print_node(child, depth + 1)})"
    return print_node(child, depth)
