"""A text's characters in one form, before it is cut into words."""

import html
import re
import unicodedata

import regex

from postsfilter.text.accents import unaccented

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Invisible characters, the strokes that stretch Arabic, N'Ko and Mongolian, and Arabic's small vowel letters.
_FILLERS = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0640\u07fa\u180a\u06e5\u06e6]")
# In composed text: vowel points, marks that made no accented letter, stress marks, and lines through or under.
_MARKS = regex.compile(
    r"\p{Mn}(?<=[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}\p{Syriac}\p{Samaritan}].)\p{Mn}*|[\u0300\u0301\u0332-\u0338]"
)
# Composing hides a stress mark in ѐ and ѝ. ٱ is an alef in vowelled text.
_MARKED_LETTERS = {"ѐ": "е", "ѝ": "и", "ٱ": "ا"}
# Without its semicolon, `&copy=1` is part of a URL.
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def normalised(text: str) -> str:
    """Without entities, stretching and decorative marks. Accents stay, and so does the case of ASCII text."""
    text = _unescaped(text)
    if text.isascii():
        return text
    text = _MARKS.sub("", unicodedata.normalize("NFC", _FILLERS.sub("", _decomposed(text))))
    for marked, plain in _MARKED_LETTERS.items():
        text = text.replace(marked, plain)
    return text


def normalised_as_version_1(text: str) -> str:
    """It took accents off at once, and kept stretching and the other marks."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", unaccented(_decomposed(_unescaped(text)))))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _decomposed(text: str) -> str:
    # As a letter, ™ would decompose into the word before it.
    text = text.replace("™", " ").replace("\u200b", " ")
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return text.replace("’", "'").replace("ʼ", "'")
