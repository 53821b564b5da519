"""BM25, worked out from a post's own text so that both databases give the same scores."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from postsfilter.text import analyser
from postsfilter.text.analyser import Keyword, Phrase

K1, B = 1.5, 0.75
# A keyword in the title counts as this many in the body.
TITLE_WEIGHT = 3
MAX_SCORED_CHARACTERS = 20_000

_MAX_CACHED_TEXTS = 12_000
_MAX_CACHED_CHARACTERS = 5_000


class _Tokens(NamedTuple):
    """Each token has a space of its own on both sides, so that `str.count` finds a word that is repeated."""

    words: str
    readings: tuple[str, ...]
    length: int


class Counts(NamedTuple):
    """A post's number of words, and how often it has each keyword."""

    length: int
    frequencies: list[int]


class KeywordCounter:
    def __init__(self, keywords: Sequence[Keyword], language: str) -> None:
        self._language = language
        self._size = len(keywords)
        self._needles = [
            (number, phrase.is_prefix, _needle(phrase)) for number, keyword in enumerate(keywords) for phrase in keyword
        ]

    def count(self, title: str, body: str) -> Counts:
        counts = self._count_in(body[:MAX_SCORED_CHARACTERS])
        if not title:
            return counts
        in_title = self._count_in(title)
        pairs = zip(counts.frequencies, in_title.frequencies, strict=True)
        return Counts(counts.length + in_title.length, [low + TITLE_WEIGHT * high for low, high in pairs])

    def _count_in(self, text: str) -> Counts:
        tokenize = _tokenize if len(text) > _MAX_CACHED_CHARACTERS else _tokenize_cached
        words, readings, length = tokenize(text, self._language)
        frequencies = [0] * self._size
        # A keyword's phrases, like a text's readings, are spellings of the same words, so they do not add up.
        for reading in readings:
            for number, is_prefix, needle in self._needles:
                if (found := (words if is_prefix else reading).count(needle)) > frequencies[number]:
                    frequencies[number] = found
        return Counts(length, frequencies)


def inverse_frequency(posts: int, posts_with_keyword: float) -> float:
    return math.log(1 + (max(posts - posts_with_keyword, 0) + 0.5) / (posts_with_keyword + 0.5))


def score(counts: Counts, weights: Sequence[float], average_length: float) -> float:
    saturation = K1 * (1 - B + B * counts.length / average_length)
    pairs = zip(weights, counts.frequencies, strict=True)
    return sum(weight * frequency / (frequency + saturation) for weight, frequency in pairs if frequency)


def _needle(phrase: Phrase) -> str:
    return " " + "  ".join(phrase.tokens) + ("" if phrase.is_prefix else " ")


def _tokenize(text: str, language: str) -> _Tokens:
    words, readings = analyser.analyse(analyser.split_words(text), language)
    return _Tokens(f" {'  '.join(words)} ", tuple(f" {'  '.join(stems)} " for stems in readings), len(words))


_tokenize_cached = lru_cache(maxsize=_MAX_CACHED_TEXTS)(_tokenize)
clear_cache = _tokenize_cached.cache_clear
