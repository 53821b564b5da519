"""Splitting a query into tokens for highlighting and completion. It works on invalid queries too."""

from dataclasses import dataclass

from lark import Token as LarkToken
from lark import UnexpectedToken

from postsfilter.language.limits import MAX_CHARACTERS
from postsfilter.language.parser import OPENINGS, OPERATORS, grammar, span
from postsfilter.language.punctuation import normalise_punctuation

KINDS = ("key", "value", "operator", "parenthesis", "comma", "word")

_KIND_BY_TYPE = {"KEY": "key", "COMMA": "comma"} | dict.fromkeys((*OPENINGS, "CLOSE"), "parenthesis")


@dataclass(frozen=True)
class Token:
    kind: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    text = normalise_punctuation(text[:MAX_CHARACTERS])
    offset = 0
    while text[offset:].strip():
        for token in _lex_until_error(text[offset:]):
            start, end = span(token)
            tokens.append(Token(_get_kind(token), offset + start, offset + end))
        offset = max(tokens[-1].end if tokens else 0, offset + 1)
    return tokens


def _lex_until_error(text: str) -> list[LarkToken]:
    """Return the tokens up to and including the first one that the grammar does not expect."""
    tokens: list[LarkToken] = []
    try:
        for token in grammar().parse_interactive(text).iter_parse():
            tokens.append(token)
    except UnexpectedToken as error:
        if not tokens or tokens[-1] is not error.token:
            tokens.append(error.token)
    return tokens


def _get_kind(token: LarkToken) -> str:
    if token.type.endswith("_VALUE"):
        return "value"
    return _KIND_BY_TYPE.get(token.type, "operator" if token.upper() in OPERATORS else "word")
