"""Text to tokens, the same for the index and for a query.

A word is stemmed twice. Without its accents, it equals every other spelling of itself. With them, it equals its
inflections, since a stemmer knows endings such as -ção and -ções only by their accents.
"""

import re
import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

import regex
import Stemmer

from postsfilter.language.problems import BadValue, quote
from postsfilter.text import characters
from postsfilter.text.accents import ENDING_LETTERS, accented_spellings, unaccented

# Raise this when a text's tokens change, and let `read_phrases` read queries in the earlier way too.
VERSION = 2
MAX_WORD_CHARACTERS = 200
MAX_PHRASE_WORDS = 100
NO_STEMMING = "none"

# Scripts written without spaces are indexed by character, so a word is a phrase of its characters.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
# A skin tone is no part of an emoji here, so 👍 finds them all. © and ® decorate a name, and are no words.
EMOJI = r"(?:\p{Regional_Indicator}{1,2}|[[\p{Extended_Pictographic}✓✕✗✘]--[©®]])"
_WORD = r"""
    {letter}++
    (?: (?<=[0-9]) \.[0-9]+                        # 20.04
      | (?<=[a-z]) \+\+ (?![a-z+])                 # c++
      | (?<=[a-z]) (?<!{letter}{letter}) \# (?![a-z\#])  # c#
      | '(?:t|s|d|m|re|ve|ll) (?!{letter})         # don't
    )?
"""
_ASCII_TOKEN = re.compile(_WORD.format(letter="[a-z0-9]"), re.VERBOSE)
_WORD_EXTENSION = re.compile(r"[.'+#](?:(?<=\.)[0-9]|(?<!\.))")
_RUN = re.compile(r"[a-z0-9.'+#]+")
# The parts after the second are words of their own, so 192.168.1 is a phrase that 192.168.1.10 holds.
_LATER_PARTS = re.compile(r"(\.(?<=[0-9]\.)[0-9]+)((?:\.[0-9]+)+)")
_ENDING_NUMBER = re.compile(r"(?<![0-9])[0-9]+\.[0-9]+$")
_LETTER_THEN_DECIMAL = regex.compile(r"\.(?<=[a-z][0-9]+\.)")
_SPACED = bytes(ord(character.lower() if character.isalnum() else " ") for character in map(chr, range(128))) * 2
_TOKEN = regex.compile(
    rf"[{UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}{{0,8}} | (?!\p{{M}})"
    + _WORD.format(letter=rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]")
    + f"| {EMOJI}",
    regex.VERBOSE | regex.VERSION1,
)
_EMOJI = regex.compile(EMOJI, regex.VERSION1)
# A star that is meant as a wildcard. In SELECT *, count(*), 2*3, * item and **bold** it is punctuation.
_STRAY_STAR = regex.compile(r"\*[\p{L}.]|[\p{L}.]\*|(?<!\d)\*\d|\d\*(?!\d)|^\*\S")
_BOLD = re.compile(r"(\*{2,3})([^*]+)\1")

_MAX_REMEMBERED_STEMS = 100_000
_local = threading.local()


@dataclass(frozen=True)
class Phrase:
    """Adjacent stems or, for a prefix search, adjacent words of which the last is only begun."""

    tokens: tuple[str, ...]
    is_prefix: bool


class Analysis(NamedTuple):
    """A text's words without their accents, and one or two readings of it: each a stem for every word.

    The second reading is there where it differs. It has the stems found with accents, and 3.11 for v3.11.
    """

    words: list[str]
    readings: list[list[str]]


def languages() -> list[str]:
    return [NO_STEMMING, *Stemmer.algorithms()]


def spellings(text: str) -> list[str]:
    """Words in lower case, with their accents. They hold only letters, digits, marks and + # . ', or are an emoji."""
    text = characters.normalised(text)
    text = _LATER_PARTS.sub(lambda number: f"{number[1]}{number[2].replace('.', ' ')} ", text)
    found = _ascii_words(text) if text.isascii() else _TOKEN.findall(text)
    if found and max(map(len, found)) > MAX_WORD_CHARACTERS:
        # Cut above the longest word that a query may hold, so that a cut word equals none of them.
        return [word[: MAX_WORD_CHARACTERS + 1] for word in found]
    return found


def _ascii_words(text: str) -> list[str]:
    """The words that `_ASCII_TOKEN` finds, several times faster: only runs that may hold a longer word need it."""
    text = text.lower()
    spaced = text.encode().translate(_SPACED).decode()
    found: list[str] = []
    end = 0
    for mark in _WORD_EXTENSION.finditer(text):
        if mark.start() >= end:
            start = spaced.rfind(" ", 0, mark.start()) + 1
            found += spaced[end:start].split()
            end = cast(re.Match[str], _RUN.match(text, start)).end()
            found += _ASCII_TOKEN.findall(text, start, end)
    return found + spaced[end:].split()


class _Remembered(dict[str, str]):
    """A function's result for each word, worked out when first asked for. The stemmer's own cache is much slower."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_REMEMBERED_STEMS:
            self.clear()
        return self.setdefault(word, self._function(word) or word)

    def of(self, words: list[str]) -> list[str]:
        return list(map(self.__getitem__, words))


class _Vocabulary:
    """The forms of one language's words."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._stem = str if language == NO_STEMMING else Stemmer.Stemmer(language, 0).stemWord
        self.unaccented = _Remembered(unaccented)
        self.stems = _Remembered(self._stem)
        self.accented_stems = _Remembered(self._accented_stem)
        self.second_stems = _Remembered(self._second_stem)

    def _second_stem(self, spelling: str) -> str:
        number = _ENDING_NUMBER.search(spelling)
        return number[0] if number else self._accented_stem(spelling)

    def _accented_stem(self, spelling: str) -> str:
        """A word without accents may have lost them. Those that let the stemmer cut most are the likeliest."""
        guesses = accented_spellings(spelling, self._language) if spelling == unaccented(spelling) else []
        return unaccented(min(map(self._stem, [spelling, *guesses]), key=len)) or unaccented(spelling)


def _vocabulary(language: str) -> _Vocabulary:
    # A stemmer keeps state, so each thread has its own.
    if language not in _local.__dict__:
        _local.__dict__[language] = _Vocabulary(language)
    return cast(_Vocabulary, _local.__dict__[language])


def stems(words: list[str], language: str) -> list[str]:
    return words if language == NO_STEMMING else _vocabulary(language).stems.of(words)


def analyse(spelled: list[str], language: str) -> Analysis:
    joined, vocabulary = " ".join(spelled), _vocabulary(language)
    words = spelled if joined.isascii() else vocabulary.unaccented.of(spelled)
    first = stems(words, language)
    if words is spelled and language not in ENDING_LETTERS and not _LETTER_THEN_DECIMAL.search(joined):
        return Analysis(words, [first])
    second = vocabulary.second_stems.of(spelled)
    return Analysis(words, [first] if second == first else [first, second])


def read_phrase(text: str, language: str) -> Phrase:
    """A keyword without its accents."""
    words = [unaccented(spelling) for spelling in spellings(text)]
    if not words:
        raise BadValue(f"{quote(text)} has no word to search for.")
    if len(words) > MAX_PHRASE_WORDS:
        raise BadValue(f"A phrase may have at most {MAX_PHRASE_WORDS} words.")
    if max(map(len, words)) > MAX_WORD_CHARACTERS:
        raise BadValue(f"A keyword may have at most {MAX_WORD_CHARACTERS} characters.")
    plain = unicodedata.normalize("NFKC", text).strip()
    if _STRAY_STAR.search(_BOLD.sub(r"\2", plain).rstrip("*")):
        raise BadValue(f"In {quote(text)}, * can only end a keyword, as in migrat*. Leave it out elsewhere.")
    return _phrase(words, plain.endswith("*"), language)


def read_phrases(text: str, language: str, oldest_version: int = VERSION) -> list[Phrase]:
    """The phrases of which a post must hold one, in an index whose oldest rows are of that version."""
    phrase, spelled = read_phrase(text, language), spellings(text)
    phrases = [phrase]
    if not phrase.is_prefix:
        vocabulary = _vocabulary(language)
        for words in (spelled, vocabulary.unaccented.of(spelled)):
            phrases.append(Phrase(tuple(vocabulary.accented_stems.of(words)), is_prefix=False))
    if oldest_version == 1:
        if not (words := _words_of_version_1(text)):
            raise BadValue(f"{quote(text)} can be searched for once the keyword index is upgraded, in a few minutes.")
        phrases.append(_phrase(words[:MAX_PHRASE_WORDS], phrase.is_prefix, language))
    return list(dict.fromkeys(phrases))


def _phrase(words: list[str], is_prefix: bool, language: str) -> Phrase:
    return Phrase(tuple(words if is_prefix else stems(words, language)), is_prefix)


def _words_of_version_1(text: str) -> list[str]:
    """It dropped emoji, and cut dotted numbers into pairs."""
    plain = characters.normalised_as_version_1(text)
    return [word[: MAX_WORD_CHARACTERS + 1] for word in _TOKEN.findall(plain) if not _EMOJI.fullmatch(word)]
