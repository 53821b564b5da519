"""Removing a word's accents, and guessing the accents that a writer left out of its ending."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

import regex

# In other scripts a mark makes a different letter, as in й and が, so it is kept.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}])\p{Mn}+|(?<=е)\u0308")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})

# The accented letters that can change where a language's stemmer cuts a word. The German and Greek stemmers ignore
# accents themselves.
ENDING_LETTERS = {
    "arabic": "أإآؤئ",
    "catalan": "àáèéíïòóúü",
    "czech": "áčéěíšůý",
    "danish": "åø",
    "dutch": "éèë",
    "esperanto": "ĉĝĵŭ",
    "estonian": "äõöü",
    "finnish": "äö",
    "french": "âçéèêëîïû",
    "hungarian": "áéíóöőúüű",
    "irish": "áéíóú",
    "italian": "àèìòù",
    "lithuanian": "ąčęėįšųūž",
    "norwegian": "åø",
    "polish": "ąćęłńóśż",
    "portuguese": "áâãçéêíõ",
    "romanian": "ăâîșț",
    "serbian": "čćšž",
    "spanish": "áéíóú",
    "swedish": "åäö",
    "turkish": "çğıöşü",
}
_ENDING_LENGTH = 8


def strip_accents(text: str) -> str:
    if text.isascii():
        return text
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", plain)


def accented_spellings(word: str, language: str) -> Iterator[str]:
    """Yield every way to put accents on the word's last letters, starting with the fewest accents."""
    variants = _get_accented_variants(language)
    positions = [index for index in reversed(range(len(word))[-_ENDING_LENGTH:]) if word[index] in variants]
    for count in range(1, len(positions) + 1):
        for indexes in combinations(positions, count):
            letters = list(word)
            for replacements in product(*[variants[word[index]] for index in indexes]):
                for index, letter in zip(indexes, replacements, strict=True):
                    letters[index] = letter
                yield "".join(letters)


@cache
def _get_accented_variants(language: str) -> dict[str, list[str]]:
    variants: dict[str, list[str]] = {}
    for letter in ENDING_LETTERS.get(language, ""):
        variants.setdefault(strip_accents(letter), []).append(letter)
    return variants
