"""Finding exact characters, case aside, and the words by which the keyword index can narrow that search."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

import regex
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, Func

from postsfilter.db.expressions import ConditionField
from postsfilter.db.internals import SQLCompiler
from postsfilter.text import analyser
from postsfilter.text.accents import strip_accents
from postsfilter.text.analyser import Phrase

MAX_CHARACTERS = 500

_LAST_CASED_LETTER = 0x1E943
_LETTER = rf"[[\p{{Ll}}\p{{Lu}}\p{{Lo}}]--{analyser.UNSPACED_SCRIPTS}]"
# Words that are split alike in any text that holds them. The first must follow a character that always ends a word:
# not one that may continue a number, a contraction or an entity. The last may go on, so it is searched as a prefix.
_SAFE_WORDS = regex.compile(
    rf"""
    (?: (?<=[\s!"$%()*+,/:<=>?@\[\\\]^_`{{|}}~-]) | (?<=\.)(?={_LETTER}) )
    [{_LETTER}0-9]{{1,100}}+ (?: [ !"(),/:=?_-]+ [{_LETTER}0-9]{{1,100}}+ ){{0,7}}
    | [\p{{Han}}&&\p{{Lo}}]{{1,20}} | [ぁ-ゖァ-ヺ가-힣]{{2,20}}
    """,
    regex.VERBOSE | regex.VERSION1,
)
_MAY_TAKE_A_MARK = regex.compile(r"[^\p{ASCII}\p{Han}]$")
# A shorter prefix starts so many words that reading the posts is quicker.
_MIN_PREFIX_BYTES = 3


class Contains(Func):
    """Whether a column holds the text. Neither database folds case, as each would do it in its own way."""

    output_field = ConditionField()

    def __init__(self, column: str, text: str) -> None:
        super().__init__(F(column))
        self.text = text

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        column = compiler.compile(self.get_source_expressions()[0])[0]
        is_sqlite = connection.vendor == "sqlite"
        if self.text.isascii():
            # Both of these fold ASCII letters and no others.
            folded = column if is_sqlite else f'lower({column} COLLATE "C")'
            return f"{folded} LIKE %s ESCAPE '!'", ["%" + re.sub("[%_!]", r"!\g<0>", self.text.lower()) + "%"]
        if is_sqlite:
            return f"{column} GLOB %s", ["*" + "".join(_pattern(char, "*?[", "[{}]") for char in self.text) + "*"]
        return f'{column} COLLATE "C" ~ %s', ["".join(_pattern(char, r"\^$.|?*+()[]{}", r"\{}") for char in self.text)]


def _pattern(character: str, special: str, escaped: str) -> str:
    if len(cases := _cases_of(character)) > 1:
        return f"[{cases}]"
    return escaped.format(character) if character in special else character


def _cases_of(character: str) -> str:
    if character.isascii():
        return character.lower() + character.upper() if character.isalpha() else character
    return _letters_by_folded_form().get(character.casefold(), character)


@cache
def _letters_by_folded_form() -> dict[str, str]:
    letters: dict[str, str] = defaultdict(str)
    for character in map(chr, range(128, _LAST_CASED_LETTER + 1)):
        if character.lower() != character or character.upper() != character:
            letters[character.casefold()] += character
    return dict(letters)


def implied_phrase(text: str) -> Phrase | None:
    """Return a phrase that every post holds if it holds this text. A lone word has none, as it may end another."""
    runs = (_MAY_TAKE_A_MARK.sub("", run) for run in _SAFE_WORDS.findall(text))
    longest = max(runs, key=lambda run: len(run.encode()), default="")
    words = tuple(map(strip_accents, analyser.split_words(longest)))
    return Phrase(words, is_prefix=True) if len("".join(words).encode()) >= _MIN_PREFIX_BYTES else None
