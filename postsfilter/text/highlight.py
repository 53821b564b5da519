"""Snippets: the part of a text that shows why it matched, with the matching words marked."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from postsfilter.text import analyser
from postsfilter.text.analyser import Phrase

_MAX_SEARCHED_CHARACTERS = 20_000
_CHARACTERS_BEFORE_MATCH = 60

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{analyser.UNSPACED_SCRIPTS}]"
_CHUNK = regex.compile(
    rf"{analyser.UNSPACED_SCRIPTS}\p{{M}}*|{analyser.EMOJI}[\p{{Emoji_Modifier}}\ufe0f]*"
    rf"|{_LETTER}+(?:[.'’\u00ad\u200c\u200d]{_LETTER}+)*[+#]{{0,2}}",
    regex.VERSION1,
)
_split_words = lru_cache(maxsize=20_000)(analyser.split_words)


class Piece(NamedTuple):
    text: str
    is_match: bool


def snippet(text: str, phrases: Sequence[Phrase], language: str, length: int) -> list[Piece]:
    spans = sorted(_find_matches(text[:_MAX_SEARCHED_CHARACTERS], phrases, language)) if phrases else []
    start = 0
    if spans and spans[0][1] > length:
        start = max(spans[0][0] - _CHARACTERS_BEFORE_MATCH, 0)
        start = text.find(" ", start, spans[0][0]) + 1 or start
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end), 0) or end
    pieces = [Piece("…" if start else "", False)]
    position = start
    for match_start, match_end in spans:
        if position < match_end and match_start < end:
            match_start = max(match_start, position)
            pieces += [Piece(text[position:match_start], False), Piece(text[match_start:match_end], True)]
            position = match_end
    pieces.append(Piece(text[position:end] + ("…" if max(end, position) < len(text) else ""), False))
    return [piece for piece in pieces if piece.text]


def _find_matches(text: str, phrases: Sequence[Phrase], language: str) -> Iterator[tuple[int, int]]:
    located = [(word, chunk) for chunk in _CHUNK.finditer(text) for word in _split_words(chunk[0])]
    words, readings = analyser.analyse([word for word, _ in located], language)
    vocabulary = set(words).union(*readings)
    for phrase in phrases:
        *leading, final = phrase.tokens
        if not vocabulary.issuperset(leading) or not (phrase.is_prefix or final in vocabulary):
            continue
        for tokens in [words] if phrase.is_prefix else readings:
            for end in range(len(leading), len(tokens)):
                ends_here = tokens[end].startswith(final) if phrase.is_prefix else tokens[end] == final
                if ends_here and tokens[end - len(leading) : end] == leading:
                    yield located[end - len(leading)][1].start(), located[end][1].end()
