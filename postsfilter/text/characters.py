"""Normalising a text's characters before it is split into words."""

import html
import re
import unicodedata

import regex

from postsfilter.text.accents import strip_accents

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Invisible characters, the strokes that stretch Arabic, N'Ko and Mongolian, and Arabic's small vowel letters.
_FILLERS = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0640\u07fa\u180a\u06e5\u06e6]")
# Marks that remain after NFC: vowel points, marks that formed no accented letter, stress marks, strikes and underlines.
_MARKS = regex.compile(
    r"\p{Mn}(?<=[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}\p{Syriac}\p{Samaritan}].)\p{Mn}*|[\u0300\u0301\u0332-\u0338]"
)
# NFC hides a stress mark in ѐ and ѝ. ٱ is an alef in vowelled text.
_MARKED_LETTERS = {"ѐ": "е", "ѝ": "и", "ٱ": "ا"}
# The semicolon is required, because `&copy=1` is part of a URL.
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def normalise(text: str) -> str:
    """Decode entities, and drop fillers and decorative marks. Accents are kept. Case is folded unless all is ASCII."""
    text = _unescape(text)
    if text.isascii():
        return text
    text = _MARKS.sub("", unicodedata.normalize("NFC", _FILLERS.sub("", _decompose(text))))
    for marked, plain in _MARKED_LETTERS.items():
        text = text.replace(marked, plain)
    return text


def normalise_as_version_1(text: str) -> str:
    """Normalise as version 1 of the analyser did: it stripped accents here, and kept stretching and other marks."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", strip_accents(_decompose(_unescape(text)))))


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _decompose(text: str) -> str:
    # ™ would decompose into the letters TM, and join the word before it.
    text = text.replace("™", " ").replace("\u200b", " ")
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return text.replace("’", "'").replace("ʼ", "'")
