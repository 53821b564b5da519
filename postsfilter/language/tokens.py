"""A query's tokens, as the grammar sees them, for highlighting and completion. Any text has some."""

from contextlib import suppress
from dataclasses import dataclass

from lark import UnexpectedToken

from postsfilter.language.limits import MAX_CHARACTERS
from postsfilter.language.parser import OPERATORS, grammar, span

KINDS = ("key", "value", "operator", "parenthesis", "comma", "word")

_KIND_OF_TYPE = {"KEY": "key", "OPEN": "parenthesis", "CLOSE": "parenthesis", "COMMA": "comma"}


@dataclass(frozen=True)
class Token:
    kind: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    offset = 0
    while text[offset:MAX_CHARACTERS].strip():
        # After a token that does not fit, the grammar starts afresh.
        with suppress(UnexpectedToken):
            for token in grammar().parse_interactive(text[offset:MAX_CHARACTERS]).iter_parse():
                start, end = span(token)
                tokens.append(Token(_kind(token.type, token), offset + start, offset + end))
        offset = max(tokens[-1].end if tokens else 0, offset + 1)
    return tokens


def _kind(token_type: str, text: str) -> str:
    if token_type.endswith("_VALUE"):
        return "value"
    return _KIND_OF_TYPE.get(token_type, "operator" if text.upper() in OPERATORS else "word")
