"""A tree as canonical text, which parses back to the same tree."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import cast

from postsfilter.language.limits import MAX_DEPTH, TOO_DEEP
from postsfilter.language.problems import InvalidFilter, Problem
from postsfilter.language.punctuation import CLOSING_QUOTES, with_plain_punctuation
from postsfilter.language.tree import And, Node, Not, Term, Value, needs_parentheses

_SAFE_BARE = re.compile(rf"[^\s,()={''.join(CLOSING_QUOTES)}][^\s,()]*")
# A bare address would take the values after it for its own.
_ADDRESS = re.compile(r"www\.|[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_KEY = re.compile(r"([-=]{0,2}(?:exclude_)*)([^:]*):", re.IGNORECASE)


def print_value(value: Value, is_last: bool = True) -> str:
    text = value.text
    is_safe = _SAFE_BARE.fullmatch(text) and text == with_plain_punctuation(text)
    if not is_safe or (_ADDRESS.match(text) and not is_last):
        text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
    return "=" + text if value.exact else text


def print_values(values: Sequence[Value]) -> str:
    return ",".join(print_value(value, number == len(values)) for number, value in enumerate(values, start=1))


def print_node(node: Node, depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise InvalidFilter([Problem(TOO_DEEP)])
    if isinstance(node, Term):
        return f"{node.key}:{print_values(node.values)}"
    if isinstance(node, Not):
        return "-" + _print_child(node.child, node, depth)
    separator = " " if isinstance(node, And) else " OR "
    return separator.join(_print_child(child, node, depth) for child in node.children)


def corrected(term: Term, right: str, wrong: str | None = None) -> str:
    """The term as typed, with one value or part of a value put right. Its negation and other values stay."""
    texts = [value.text for value in term.values]
    if wrong is None:
        wrong = max(texts, key=lambda text: (text != right, SequenceMatcher(None, text[:100].lower(), right).ratio()))
    part = re.compile(rf"(?<![^+@\s]){re.escape(wrong)}(?![^+\s])")
    return retyped(term, [Value(part.sub(lambda _: right, each.text), each.exact) for each in term.values])


def retyped(term: Term, values: Sequence[Value]) -> str:
    """The term's prefixes and key as they were typed, with these values."""
    start = "".join(split_term(term.origin.fragment)[:2]) if term.origin else term.key
    return f"{start}:{print_values([Value(each.text, each.exact and '=' not in start) for each in values])}"


def split_term(typed: str) -> tuple[str, str, str]:
    """A term's prefixes, such as - and exclude_, its key, and its values as they were typed."""
    match = cast(re.Match[str], _KEY.match(with_plain_punctuation(typed)))
    return match[1].lower(), match[2], typed[match.end() :]


def _print_child(child: Node, parent: Node, depth: int) -> str:
    if needs_parentheses(child, parent):
        return f"({print_node(child, depth + 1)})"
    return print_node(child, depth)
