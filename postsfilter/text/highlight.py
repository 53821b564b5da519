"""The part of a text that shows why it matched, with the matching words marked."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from postsfilter.text import analyser
from postsfilter.text.analyser import Phrase

_SEARCHED_CHARACTERS = 20_000
_LEAD_CHARACTERS = 60

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{analyser.UNSPACED}]"
_CHUNK = regex.compile(
    rf"{analyser.UNSPACED}\p{{M}}*|{analyser.EMOJI}[\p{{Emoji_Modifier}}\ufe0f]*"
    rf"|{_LETTER}+(?:[.'’\u00ad\u200c\u200d]{_LETTER}+)*[+#]{{0,2}}",
    regex.VERSION1,
)


class Piece(NamedTuple):
    text: str
    is_match: bool


def snippet(text: str, phrases: Sequence[Phrase], language: str, length: int) -> list[Piece]:
    spans = sorted(_matches(text[:_SEARCHED_CHARACTERS], phrases, language)) if phrases else []
    start = 0
    if spans and spans[0][1] > length:
        start = max(spans[0][0] - _LEAD_CHARACTERS, 0)
        start = text.find(" ", start, spans[0][0]) + 1 or start
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end), 0) or end
    pieces, position = [Piece("…" * bool(start), False)], start
    for first, last in spans:
        if position < last and first < end:
            first = max(first, position)
            pieces += [Piece(text[position:first], False), Piece(text[first:last], True)]
            position = last
    pieces.append(Piece(text[position:end] + "…" * (max(end, position) < len(text)), False))
    return [piece for piece in pieces if piece.text]


def _matches(text: str, phrases: Sequence[Phrase], language: str) -> Iterator[tuple[int, int]]:
    placed = [(word, chunk.span()) for chunk in _CHUNK.finditer(text) for word in _spellings(chunk[0])]
    words, readings = analyser.analyse([word for word, _ in placed], language)
    vocabulary = set(words).union(*readings)
    for phrase in phrases:
        *leading, final = phrase.tokens
        if not vocabulary.issuperset(leading) or not (phrase.is_prefix or final in vocabulary):
            continue
        for tokens in [words] if phrase.is_prefix else readings:
            for end in range(len(leading), len(tokens)):
                is_final = tokens[end].startswith(final) if phrase.is_prefix else tokens[end] == final
                if is_final and tokens[end - len(leading) : end] == leading:
                    yield placed[end - len(leading)][1][0], placed[end][1][1]


_spellings = lru_cache(maxsize=20_000)(analyser.spellings)
