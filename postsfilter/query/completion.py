"""What could be typed at a position in a query, among what the actor may see."""

import re
from dataclasses import dataclass
from itertools import islice

from postsfilter.extensions.filter import MAX_SUGGESTIONS
from postsfilter.extensions.registry import registry
from postsfilter.language.names import fold
from postsfilter.language.parser import OPERATORS, split_quoted
from postsfilter.language.printer import print_value
from postsfilter.language.punctuation import CLOSING_QUOTES, with_plain_punctuation
from postsfilter.language.tokens import Token, tokenize
from postsfilter.language.tree import Value, read_key
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.options import option_info

_KEY_PREFIX = re.compile(r"[-=]{0,2}(?:exclude_)?", re.IGNORECASE)


@dataclass(frozen=True)
class Completion:
    kind: str
    label: str
    # What takes the place of the text from `start` to `end`.
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Completions:
    start: int
    end: int
    options: list[Completion]


def complete(text: str, position: int, guardian: Guardian) -> Completions:
    guardian, text = guardian.snapshot(), with_plain_punctuation(text)
    before = [token for token in tokenize(text) if token.start < position]
    last = before[-1] if before else Token("parenthesis", 0, 0)
    keys = (token for token in reversed(before) if token.kind == "key")
    if last.kind == "value" and position <= last.end:
        start = last.start + text.startswith("=", last.start)
        return Completions(start, last.end, _values(_key(text, next(keys)), text[start:position], guardian))
    if last.kind in ("key", "comma") and position >= last.end:
        return Completions(position, position, _values(_key(text, next(keys)), "", guardian))
    if last.kind in ("key", "word", "operator") and position <= last.end:
        start = last.start + len(_KEY_PREFIX.match(text[last.start : position])[0])  # type: ignore[index]
        options = _keys(text[start:position], guardian)
        if start == last.start and _ends_a_term(text, before[:-1]):
            options += _operators(text[start:position])
        return Completions(start, last.end, options)
    return Completions(position, position, _keys("", guardian) + _operators("") * _ends_a_term(text, before))


def _key(text: str, token: Token) -> str:
    return read_key(text[token.start : token.end - 1].lstrip("-="))[0]


def _ends_a_term(text: str, tokens: list[Token]) -> bool:
    return bool(tokens) and (tokens[-1].kind == "value" or text[tokens[-1].start] == ")")


def _keys(begun: str, guardian: Guardian) -> list[Completion]:
    options = []
    for option in option_info(guardian):
        if keys := [key for key in (option["key"], *option["aliases"]) if key.startswith(begun.lower())]:
            options.append(Completion("key", f"{keys[0]}:", f"{keys[0]}:", option["description"]))
    return options


def _operators(begun: str) -> list[Completion]:
    return [Completion("operator", word, f"{word} ") for word in OPERATORS if word.startswith(begun.upper())]


def suggest_values(key: str, begun: str, guardian: Guardian) -> list[str]:
    found = registry.find_filter(key, guardian)
    if found and found.suggest:
        return list(islice(dict.fromkeys(found.suggest(begun, guardian)), MAX_SUGGESTIONS))
    choices = found.choices if found else tuple(registry.orders) if key == "order" else ()
    return [choice for choice in choices if fold(choice).startswith(fold(begun))]


def _values(key: str, typed: str, guardian: Guardian) -> list[Completion]:
    begun = split_quoted(typed)[0] if typed[:1] in CLOSING_QUOTES else typed
    return [Completion("value", value, print_value(Value(value))) for value in suggest_values(key, begun, guardian)]
