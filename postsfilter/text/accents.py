"""Taking a word's accents off, and guessing those that were left out of its ending."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice, product

import regex

# Elsewhere a mark makes another letter, as in й and が, and stays.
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
_MAX_GUESSES = 100


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", plain)


def accented_spellings(word: str, language: str) -> list[str]:
    """The word with accents on its last letters, in every way up to a limit. Fewer accents come first."""
    return list(islice(_spellings(word, _accented_letters(language)), _MAX_GUESSES))


def _spellings(word: str, accented: dict[str, list[str]]) -> Iterator[str]:
    places = [place for place in reversed(range(len(word))[-_ENDING_LENGTH:]) if word[place] in accented]
    for count in range(1, len(places) + 1):
        for chosen in combinations(places, count):
            letters = list(word)
            for replacements in product(*[accented[word[place]] for place in chosen]):
                for place, letter in zip(chosen, replacements, strict=True):
                    letters[place] = letter
                yield "".join(letters)


@cache
def _accented_letters(language: str) -> dict[str, list[str]]:
    by_plain: dict[str, list[str]] = {}
    for letter in ENDING_LETTERS.get(language, ""):
        by_plain.setdefault(unaccented(letter), []).append(letter)
    return by_plain
