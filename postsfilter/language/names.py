"""Comparing names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

# Characters that a database cannot store: NUL, and half of a surrogate pair.
UNSTORABLE_CHARACTERS = re.compile("[\x00\ud800-\udfff]")


def fold(name: str) -> str:
    """Fold case and normalise Unicode, so that two spellings of one name compare equal."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def closest_match(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that `name` is most likely a typo for, if any is close."""
    by_folded = {fold(candidate): candidate for candidate in candidates}
    matches = difflib.get_close_matches(fold(name)[:100], by_folded, n=1, cutoff=0.66)
    return by_folded[matches[0]] if matches else None
