"""Autocompletion for a query. It offers only the filters and names that the actor may see."""

import re
from dataclasses import dataclass
from itertools import islice

from postsfilter.extensions.filter import MAX_SUGGESTIONS
from postsfilter.extensions.registry import registry
from postsfilter.language import Value, fold
from postsfilter.language.parser import OPERATORS, split_quoted
from postsfilter.language.printer import print_value
from postsfilter.language.punctuation import CLOSING_QUOTES, normalise_punctuation
from postsfilter.language.tokens import Token, tokenize
from postsfilter.language.tree import read_key
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.options import option_info

_NEGATION_OR_EXACT = re.compile(r"^[-=]{0,2}(?:exclude_)?", re.IGNORECASE)


@dataclass(frozen=True)
class Completion:
    kind: str
    label: str
    # Replaces the query's text from `Completions.start` to `Completions.end`.
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Completions:
    start: int
    end: int
    options: list[Completion]


def complete(text: str, position: int, guardian: Guardian) -> Completions:
    guardian = guardian.snapshot()
    text = normalise_punctuation(text)
    tokens = [token for token in tokenize(text) if token.start < position]
    last = tokens[-1] if tokens else Token("parenthesis", 0, 0)
    if last.kind == "value" and position <= last.end:
        start = last.start + 1 if text.startswith("=", last.start) else last.start
        return Completions(start, last.end, _complete_value(_last_key(text, tokens), text[start:position], guardian))
    if last.kind in ("key", "comma") and position >= last.end:
        return Completions(position, position, _complete_value(_last_key(text, tokens), "", guardian))
    if last.kind in ("key", "word", "operator") and position <= last.end:
        prefix = _NEGATION_OR_EXACT.sub("", text[last.start : position])
        start = position - len(prefix)
        options = _complete_key(prefix, guardian)
        if start == last.start and _ends_a_term(text, tokens[:-1]):
            options += _complete_operator(prefix)
        return Completions(start, last.end, options)
    operators = _complete_operator("") if _ends_a_term(text, tokens) else []
    return Completions(position, position, _complete_key("", guardian) + operators)


def _last_key(text: str, tokens: list[Token]) -> str:
    token = next(token for token in reversed(tokens) if token.kind == "key")
    return read_key(text[token.start : token.end - 1].lstrip("-="))[0]


def _ends_a_term(text: str, tokens: list[Token]) -> bool:
    return bool(tokens) and (tokens[-1].kind == "value" or text[tokens[-1].start] == ")")


def _complete_key(prefix: str, guardian: Guardian) -> list[Completion]:
    options = []
    for option in option_info(guardian):
        if keys := [key for key in (option["key"], *option["aliases"]) if key.startswith(prefix.lower())]:
            text = f"{keys[0]}:(" if option["value_type"] == "query" else f"{keys[0]}:"
            options.append(Completion("key", f"{keys[0]}:", text, option["description"]))
    return options


def _complete_operator(prefix: str) -> list[Completion]:
    return [Completion("operator", word, f"{word} ") for word in OPERATORS if word.startswith(prefix.upper())]


def suggest_values(key: str, prefix: str, guardian: Guardian) -> list[str]:
    filter_ = registry.find_filter(key, guardian)
    if filter_ and filter_.suggest:
        return list(islice(dict.fromkeys(filter_.suggest(prefix, guardian)), MAX_SUGGESTIONS))
    choices = filter_.choices if filter_ else ()
    if key == "order":
        choices = tuple(registry.orders)
    return [choice for choice in choices if fold(choice).startswith(fold(prefix))]


def _complete_value(key: str, typed: str, guardian: Guardian) -> list[Completion]:
    prefix = split_quoted(typed)[0] if typed[:1] in CLOSING_QUOTES else typed
    return [Completion("value", value, print_value(Value(value))) for value in suggest_values(key, prefix, guardian)]
