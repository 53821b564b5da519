"""Splitting what was typed in a search box into the terms of the language and the plain words around them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from lark import UnexpectedToken

from postsfilter.language.parser import OPENINGS, grammar
from postsfilter.language.punctuation import normalise_punctuation
from postsfilter.language.tree import KEY_PATTERN, read_key

_OPERATORS = ("and", "or", "not")
_TOKEN = re.compile(
    r"""(?P<open>-?\() | (?P<close>\))
      | (?P<phrase>-?(?:"[^"]*"|“[^“”]*”|＂[^＂]*＂|「[^「」]*」|『[^『』]*』))
      | (?P<word>[^\s()]+)""",
    re.VERBOSE,
)
_KEY = re.compile(rf"[-=]{{0,2}}(?P<key>{KEY_PATTERN.pattern})(?P<sign>[:=<>])(?P<next>\S?)")
# What a filter's key could be. TypeError, main.py and 错误 are not.
_PLAUSIBLE_KEY = re.compile(r"(?!localhost$|\w*(?:Error|Exception)$)[A-Za-z][A-Za-z_-]+")
_TYPO_SIMILARITY = 0.8


@dataclass
class Token:
    # "open", "close", "phrase", "word", or "syntax" for what the language's parser should read.
    kind: str
    text: str
    start: int

    @property
    def is_operator(self) -> bool:
        return self.kind == "word" and self.text.lower() in _OPERATORS


def split_search(text: str, keys: Collection[str]) -> tuple[str, list[Token]]:
    """Return the text with its plain words blanked out, so that errors keep their positions, and those words."""
    tokens = list(_scan(normalise_punctuation(text), keys))
    _claim_parentheses(tokens)
    _claim_operators(tokens)
    characters = list(text)
    for token in tokens:
        if token.kind != "syntax":
            characters[token.start : token.start + len(token.text)] = " " * len(token.text)
    return "".join(characters), [token for token in tokens if token.kind in ("word", "phrase")]


def _scan(text: str, keys: Collection[str]) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.search(text, position):
        kind, start, position = str(match.lastgroup), match.start(), match.end()
        if kind == "word" and _starts_term(text, start, keys):
            kind, position = "syntax", start + _term_length(text[start:])
        yield Token(kind, text[start:position], start)


def _starts_term(text: str, start: int, keys: Collection[str]) -> bool:
    """Anything that may be a mistyped filter is a term, so that it gets an error and is not searched for."""
    match = _KEY.match(text, start)
    if not match:
        return False
    key = read_key(match["key"])[0]
    if match["sign"] != ":" or match["next"] in (":", "/", "\\"):
        # tag=bug and likes>5 are mistakes. std::vector, https://… and C:\ are words.
        return key in keys and match["next"] != ""
    if key in keys or get_close_matches(key[:100], keys, n=1, cutoff=_TYPO_SIMILARITY):
        return True
    # A colon and a space are a sentence's, as in "Error: no such file".
    return bool(match["next"] and _PLAUSIBLE_KEY.fullmatch(match["key"]))


def _term_length(text: str) -> int:
    """The length of the term that the text starts with, as the grammar reads it."""
    end = depth = 0
    try:
        for token in grammar().parse_interactive(text).iter_parse():
            if end and not depth and token.type not in ("SUBQUERY_OPEN", "COMMA") and "VALUE" not in token.type:
                break
            depth += (token.type in OPENINGS) - (token.type == "CLOSE")
            end = token.end_pos or end
    except UnexpectedToken:
        pass
    return max(end, 1)


def _claim_parentheses(tokens: list[Token]) -> None:
    """Parentheses around a term are the language's, with all that they hold. Others are punctuation."""

    def claim(group: list[Token]) -> None:
        if any(token.kind == "syntax" for token in group):
            for token in group:
                token.kind = "syntax"

    unclosed = []
    for index, token in enumerate(tokens):
        if token.kind == "open":
            unclosed.append(index)
        elif token.kind == "close":
            claim(tokens[unclosed.pop() if unclosed else max(index - 1, 0) : index + 1])
    for index in reversed(unclosed):
        claim(tokens[index : index + 2])


def _claim_operators(tokens: list[Token]) -> None:
    """An operator is the language's where it applies to a term. It is an ordinary word elsewhere."""
    for index in reversed(range(len(tokens))):
        token = tokens[index]
        if not token.is_operator:
            continue
        before, after = tokens[max(index - 1, 0) : index], tokens[index + 1 : index + 2]
        sides = [any(each.kind == "syntax" for each in side) for side in (before, after)]
        if token.text.lower() == "or" and any(sides):
            # A word on the other side goes too, and gets an error: to AND it with the term would shrink the result.
            claimed = [*before, token, *after]
        elif all(sides) or (token.text.lower() == "not" and sides[1]):
            claimed = [token]
        else:
            continue
        for each in claimed:
            each.kind = "syntax"
