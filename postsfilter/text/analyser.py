"""Turning text into tokens, in the same way for the index and for a query.

Each word is stemmed twice. The stem without accents matches every other spelling of the word. The stem with accents
matches its inflections, because a stemmer recognises endings such as -ção and -ções only by their accents.
"""

import re
import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple, cast

import regex
import Stemmer

from postsfilter.language.problems import BadValue, quote
from postsfilter.text import characters
from postsfilter.text.accents import ENDING_LETTERS, accented_spellings, strip_accents

# Increase this whenever a text's tokens change, and make `read_phrases` also read queries in the previous way.
VERSION = 3
MAX_WORD_CHARACTERS = 200
MAX_PHRASE_WORDS = 100
NO_STEMMING = "none"

# Scripts written without spaces are indexed by character, so a word is a phrase of its characters.
UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
# Skin tones are left out, so 👍 finds the emoji in every tone. © and ® only decorate a name, and are not words.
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
# Punctuation that may continue a word, as in the four cases above.
_WORD_EXTENSION = re.compile(r"[.'+#](?:(?<=\.)[0-9]|(?<!\.))")
_ASCII_RUN = re.compile(r"[a-z0-9.'+#]+")
# The parts after the second become separate words, so the phrase 192.168.1 matches 192.168.1.10.
_LONG_DOTTED_NUMBER = re.compile(r"(\.(?<=[0-9]\.)[0-9]+)((?:\.[0-9]+)+)")
_TRAILING_DECIMAL = re.compile(r"(?<![0-9])[0-9]+\.[0-9]+$")
_LETTER_THEN_DECIMAL = regex.compile(r"\.(?<=[a-z][0-9]+\.)")
_LOWERCASE_OR_SPACE = bytes(
    ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256)
)
_TOKEN = regex.compile(
    rf"[{UNSPACED_SCRIPTS}&&[\p{{L}}\p{{N}}]]\p{{M}}{{0,8}} | (?!\p{{M}})"
    + _WORD.format(letter=rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED_SCRIPTS}]")
    + f"| {EMOJI}",
    regex.VERBOSE | regex.VERSION1,
)
_EMOJI = regex.compile(EMOJI, regex.VERSION1)
# A misplaced wildcard. In SELECT *, count(*), 2*3, * item and **bold**, a star is only punctuation.
_STRAY_STAR = regex.compile(r"\*[\p{L}.]|[\p{L}.]\*|(?<!\d)\*\d|\d\*(?!\d)|^\*\S")
_BOLD = re.compile(r"(\*{2,3})([^*]+)\1")

_MAX_CACHED_WORDS = 100_000
_MAX_ACCENT_GUESSES = 100


@dataclass(frozen=True)
class Phrase:
    """Stems that must be adjacent. In a prefix search they are unstemmed words, and the last one is the prefix."""

    tokens: tuple[str, ...]
    is_prefix: bool


# The phrases that one value of a term matches: its spellings with and without accents.
Keyword = tuple[Phrase, ...]


class Analysis(NamedTuple):
    """A text's words without accents, and one or two readings of the text. A reading has one stem for each word.

    The second reading has the stems found with accents, and 3.11 for v3.11. It is left out if it equals the first.
    """

    words: list[str]
    readings: list[list[str]]


def languages() -> list[str]:
    return [NO_STEMMING, *Stemmer.algorithms()]


def split_words(text: str) -> list[str]:
    """Return lower-case words with their accents. A word is an emoji, or has only letters, digits, marks and +#.'"""
    text = characters.normalise(text)
    text = _LONG_DOTTED_NUMBER.sub(lambda number: f"{number[1]}{number[2].replace('.', ' ')} ", text)
    words = _split_ascii_words(text) if text.isascii() else _TOKEN.findall(text)
    if words and max(map(len, words)) > MAX_WORD_CHARACTERS:
        # Keep one character more than a query's word may have, so that a truncated word matches no query.
        return [word[: MAX_WORD_CHARACTERS + 1] for word in words]
    return words


def _split_ascii_words(text: str) -> list[str]:
    """Do what `_ASCII_TOKEN.findall` does, several times faster, by running it only around `_WORD_EXTENSION`."""
    text = text.lower()
    spaced = text.encode().translate(_LOWERCASE_OR_SPACE).decode()
    words: list[str] = []
    end = 0
    for mark in _WORD_EXTENSION.finditer(text):
        if mark.start() >= end:
            start = spaced.rfind(" ", 0, mark.start()) + 1
            words += spaced[end:start].split()
            end = cast(re.Match[str], _ASCII_RUN.match(text, start)).end()
            words += _ASCII_TOKEN.findall(text, start, end)
    return words + spaced[end:].split()


class _WordCache(dict[str, str]):
    """Caches a function's result for each word. The stemmer's own cache is much slower."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        return self.setdefault(word, self._function(word) or word)

    def get_many(self, words: list[str]) -> list[str]:
        return list(map(self.__getitem__, words))


class _Vocabulary(threading.local):
    """The cached forms of one language's words. It is thread-local because a stemmer keeps state."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._stem = str if language == NO_STEMMING else Stemmer.Stemmer(language, 0).stemWord
        self.unaccented = _WordCache(strip_accents)
        self.stems = _WordCache(self._stem)
        self.accented_stems = _WordCache(self._accented_stem)
        self.second_stems = _WordCache(self._second_stem)

    def _second_stem(self, word: str) -> str:
        number = _TRAILING_DECIMAL.search(word)
        return number[0] if number else self._accented_stem(word)

    def _accented_stem(self, word: str) -> str:
        """A word without accents may have lost them. The guess that gives the shortest stem is the likeliest."""
        unaccented = strip_accents(word)
        guesses = islice(accented_spellings(word, self._language), _MAX_ACCENT_GUESSES) if word == unaccented else ()
        return strip_accents(min(map(self._stem, [word, *guesses]), key=len)) or unaccented


_get_vocabulary = cache(_Vocabulary)


def stem_words(words: list[str], language: str) -> list[str]:
    return words if language == NO_STEMMING else _get_vocabulary(language).stems.get_many(words)


def analyse(words: list[str], language: str) -> Analysis:
    text = " ".join(words)
    unaccented = words if text.isascii() else _get_vocabulary(language).unaccented.get_many(words)
    first = stem_words(unaccented, language)
    if text.isascii() and language not in ENDING_LETTERS and not _LETTER_THEN_DECIMAL.search(text):
        return Analysis(unaccented, [first])
    second = _get_vocabulary(language).second_stems.get_many(words)
    return Analysis(unaccented, [first] if second == first else [first, second])


def read_phrase(text: str, language: str) -> Phrase:
    """Validate a keyword, and return its phrase without accents."""
    words = [strip_accents(word) for word in split_words(text)]
    if not words:
        raise BadValue(f"{quote(text)} has no word to search for.")
    if len(words) > MAX_PHRASE_WORDS:
        raise BadValue(f"A phrase may have at most {MAX_PHRASE_WORDS} words.")
    if max(map(len, words)) > MAX_WORD_CHARACTERS:
        raise BadValue(f"A keyword may have at most {MAX_WORD_CHARACTERS} characters.")
    plain = unicodedata.normalize("NFKC", text).strip()
    if _STRAY_STAR.search(_BOLD.sub(r"\2", plain).rstrip("*")):
        raise BadValue(f"In {quote(text)}, * can only end a keyword, as in migrat*. Leave it out elsewhere.")
    return _build_phrase(words, plain.endswith("*"), language)


def read_phrases(text: str, language: str, oldest_version: int = VERSION) -> list[Phrase]:
    """Return every phrase that a keyword matches. `oldest_version` is that of the index's oldest rows."""
    phrase = read_phrase(text, language)
    phrases = [phrase]
    if not phrase.is_prefix:
        vocabulary = _get_vocabulary(language)
        accented = split_words(text)
        for words in (accented, vocabulary.unaccented.get_many(accented)):
            phrases.append(Phrase(tuple(vocabulary.accented_stems.get_many(words)), is_prefix=False))
    if oldest_version == 1:
        # Version 1 dropped emoji, and split dotted numbers into pairs.
        tokens = _TOKEN.findall(characters.normalise_as_version_1(text))
        words = [token[: MAX_WORD_CHARACTERS + 1] for token in tokens if not _EMOJI.fullmatch(token)]
        if not words:
            raise BadValue(f"{quote(text)} can be searched for once the keyword index is upgraded, in a few minutes.")
        phrases.append(_build_phrase(words[:MAX_PHRASE_WORDS], phrase.is_prefix, language))
    return list(dict.fromkeys(phrases))


def _build_phrase(words: list[str], is_prefix: bool, language: str) -> Phrase:
    return Phrase(tuple(words if is_prefix else stem_words(words, language)), is_prefix)
