"""Printing a tree as canonical text, which parses back to the same tree."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import cast

from postsfilter.language.limits import MAX_DEPTH, TOO_DEEP
from postsfilter.language.problems import InvalidFilter, Problem
from postsfilter.language.punctuation import CLOSING_QUOTES, normalise_punctuation
from postsfilter.language.tree import And, Node, Not, Term, Value, needs_parentheses

_SAFE_WITHOUT_QUOTES = re.compile(rf"[^\s,()={''.join(CLOSING_QUOTES)}][^\s,()]*")
# A URL may contain commas, so without quotes it would swallow the values after it.
_URL_START = re.compile(r"www\.|[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_KEY = re.compile(r"([-=]{0,2}(?:exclude_)*)([^:]*):", re.IGNORECASE)


def print_value(value: Value, is_last: bool = True) -> str:
    text = value.text
    is_safe = _SAFE_WITHOUT_QUOTES.fullmatch(text) and text == normalise_punctuation(text)
    if not is_safe or (_URL_START.match(text) and not is_last):
        text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
    return "=" + text if value.exact else text


def print_values(values: Sequence[Value]) -> str:
    return ",".join(print_value(value, number == len(values)) for number, value in enumerate(values, start=1))


def print_node(node: Node, depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise InvalidFilter([Problem(TOO_DEEP)])
    if isinstance(node, Term) and node.subquery is not None:
        return f"{node.key}:({print_node(node.subquery, depth + 1)})"
    if isinstance(node, Term):
        return f"{node.key}:{print_values(node.values)}"
    if isinstance(node, Not):
        return "-" + _print_child(node.child, node, depth)
    separator = " " if isinstance(node, And) else " OR "
    return separator.join(_print_child(child, node, depth) for child in node.children)


def print_correction(term: Term, replacement: str, typo: str | None = None) -> str:
    """Print the term as it was typed, with `typo` replaced. By default that is the value most like the replacement."""

    def similarity(text: str) -> float:
        return -1 if text == replacement else SequenceMatcher(None, text[:100].lower(), replacement).ratio()

    if typo is None:
        typo = max((value.text for value in term.values), key=similarity)
    pattern = re.compile(rf"(?<![^+@\s]){re.escape(typo)}(?![^+\s])")
    return print_with_values(
        term, [Value(pattern.sub(lambda _: replacement, value.text), value.exact) for value in term.values]
    )


def print_with_values(term: Term, values: Sequence[Value]) -> str:
    """Print the term's prefixes and key as they were typed, followed by these values."""
    key = "".join(split_term(term.origin.fragment)[:2]) if term.origin else term.key
    return f"{key}:{print_values([Value(value.text, value.exact and '=' not in key) for value in values])}"


def split_term(text: str) -> tuple[str, str, str]:
    """Split a term's text into its prefixes (such as `-` and `exclude_`), its key and its values."""
    match = cast(re.Match[str], _KEY.match(normalise_punctuation(text)))
    return match[1].lower(), match[2], text[match.end() :]


def _print_child(child: Node, parent: Node, depth: int) -> str:
    return f"({print_node(child, depth + 1)})" if needs_parentheses(child, parent) else print_node(child, depth)
