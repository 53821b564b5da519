"""A query's tokens, as the grammar sees them, for highlighting and completion. Any text has some."""

from dataclasses import dataclass

from lark import Token as LarkToken
from lark import UnexpectedToken

from postsfilter.language.limits import MAX_CHARACTERS
from postsfilter.language.parser import OPERATORS, grammar, span
from postsfilter.language.punctuation import with_plain_punctuation

KINDS = ("key", "value", "operator", "parenthesis", "comma", "word")

_KIND_OF_TYPE = {"KEY": "key", "OPEN": "parenthesis", "CLOSE": "parenthesis", "COMMA": "comma"}


@dataclass(frozen=True)
class Token:
    kind: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    text, offset = with_plain_punctuation(text[:MAX_CHARACTERS]), 0
    while text[offset:].strip():
        for token in _until_misfit(text[offset:]):
            start, end = span(token)
            tokens.append(Token(_kind(token.type, token), offset + start, offset + end))
        offset = max(tokens[-1].end if tokens else 0, offset + 1)
    return tokens


def _until_misfit(text: str) -> list[LarkToken]:
    """Up to and with the first token that does not fit. After that, the grammar starts afresh."""
    found: list[LarkToken] = []
    try:
        for token in grammar().parse_interactive(text).iter_parse():
            found.append(token)
    except UnexpectedToken as error:
        if not found or found[-1] is not error.token:
            found.append(error.token)
    return found


def _kind(token_type: str, text: str) -> str:
    if token_type.endswith("_VALUE"):
        return "value"
    return _KIND_OF_TYPE.get(token_type, "operator" if text.upper() in OPERATORS else "word")
