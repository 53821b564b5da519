"""Text to tokens, the same for the index and for a query."""

import html
import re
import threading
import unicodedata
from dataclasses import dataclass

import regex
import Stemmer

from postsfilter.language.problems import BadValue, quote

MAX_WORD_CHARACTERS = 200
MAX_PHRASE_WORDS = 100
NO_STEMMING = "none"

# Scripts written without spaces are indexed by character, so a word is a phrase of its characters.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_WORD = r"""
    {letter}++
    (?: (?<=[0-9]) \.[0-9]+                        # 20.04
      | (?<=[a-z]) \+\+ (?![a-z+])                 # c++
      | (?<=[a-z]) (?<!{letter}{letter}) \# (?![a-z\#])  # c#
      | '(?:t|s|d|m|re|ve|ll) (?!{letter})         # don't
    )?
"""
_ASCII_TOKEN = re.compile(_WORD.format(letter="[a-z0-9]"), re.VERBOSE)
# Where nothing can extend a word, splitting finds the same tokens several times faster.
_DECIMAL = re.compile(r"\.[0-9]")
_SPACED = bytes(ord(character.lower() if character.isalnum() else " ") for character in map(chr, range(128))) * 2
_TOKEN = regex.compile(
    rf"[{UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}{{0,8}} | (?!\p{{M}})"
    + _WORD.format(letter=rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"),
    regex.VERBOSE | regex.VERSION1,
)
# Elsewhere a mark makes another letter, as in й and が, and stays.
_ACCENTS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}])\p{Mn}+|(?<=е)\u0308|\p{Default_Ignorable_Code_Point}"
)
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "ʼ": "'"}
)
# Without its semicolon, `&copy=1` is part of a URL.
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")

_MAX_REMEMBERED_STEMS = 100_000
_local = threading.local()


@dataclass(frozen=True)
class Phrase:
    """Adjacent stems or, for a prefix search, adjacent words of which the last is only begun."""

    tokens: tuple[str, ...]
    is_prefix: bool


def languages() -> list[str]:
    return [NO_STEMMING, *Stemmer.algorithms()]


def words(text: str) -> list[str]:
    """Folded, unstemmed words. They hold only letters, digits, marks and the characters + # . '"""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if text.isascii():
        found = _ascii_words(text)
    else:
        # As a letter, ™ would decompose into the word before it.
        text = text.replace("™", " ").replace("\u200b", " ")
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        plain = _ACCENTS.sub("", decomposed).translate(_PLAIN_LETTERS)
        found = (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(unicodedata.normalize("NFC", plain))
    if found and max(map(len, found)) > MAX_WORD_CHARACTERS:
        # Cut above the longest word that a query may hold, so that a cut word equals none of them.
        return [word[: MAX_WORD_CHARACTERS + 1] for word in found]
    return found


def _ascii_words(text: str) -> list[str]:
    if "'" in text or "++" in text or "#" in text or _DECIMAL.search(text):
        return _ASCII_TOKEN.findall(text.lower())
    return text.encode().translate(_SPACED).decode().split()


class _Stems(dict[str, str]):
    """Each word's stem, worked out when first asked for. The stemmer's own cache is much slower."""

    def __init__(self, language: str) -> None:
        self._stemmer = Stemmer.Stemmer(language, 0)

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_REMEMBERED_STEMS:
            self.clear()
        return self.setdefault(word, self._stemmer.stemWord(word) or word)


def stems(unstemmed: list[str], language: str) -> list[str]:
    if language == NO_STEMMING:
        return unstemmed
    # A stemmer keeps state, so each thread has its own.
    if language not in _local.__dict__:
        _local.__dict__[language] = _Stems(language)
    return list(map(_local.__dict__[language].__getitem__, unstemmed))


def read_phrase(text: str, language: str) -> Phrase:
    found = words(text)
    if not found:
        raise BadValue(f"{quote(text)} has no word to search for.")
    if len(found) > MAX_PHRASE_WORDS:
        raise BadValue(f"A phrase may have at most {MAX_PHRASE_WORDS} words.")
    if max(map(len, found)) > MAX_WORD_CHARACTERS:
        raise BadValue(f"A keyword may have at most {MAX_WORD_CHARACTERS} characters.")
    is_prefix = text.rstrip().endswith("*")
    return Phrase(tuple(found if is_prefix else stems(found, language)), is_prefix)
