"""Names and times as other programs and people write them."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import TypeVar

import msgspec

from postsfilter.language.dates import parse_time
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.sources.errors import SourceError

Value = TypeVar("Value")

_WORD_BREAKS = re.compile(r"[\W_]+")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Only these lengths tell seconds from milliseconds, and both from a date such as 20260503 or 202605031400.
_UNIX_TIME = re.compile(r"(?P<seconds>(?:1[0-9]|[0-9])[0-9]{8}(?:\.[0-9]+)?)|1[0-9]{12}(?:\.0)?")
# The library would pass over a PM, or a zone that it does not know.
_RFC_2822 = re.compile(r"(?:[a-z]{3}, )?\d\d? [a-z]{3} [12]\d{3} \d\d:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?|Z)", re.I)
_SLASHED = re.compile(r"[0-9]{4}/[0-9]{2}/[0-9]{2}")


class Names:
    """Knows names in any letter case, so that a "Hidden" is never passed over as unknown."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = frozenset(known)
        self._by_letters = {_letters(name): name for name in sorted(self.known)}

    def find(self, written: str) -> str | None:
        return written if written in self.known else self._by_letters.get(_letters(written))

    def respell(self, fields: Mapping[str, Value], file: str, line: int) -> dict[str, Value]:
        """The fields under their known names. Unknown ones stay as they are."""
        written_as: dict[str, str] = {}
        for written in fields:
            first = written_as.setdefault(self.find(written) or written, written)
            if first != written:
                raise SourceError.at(file, line, f"{quote(first)} and {quote(written)} are one field. Keep one.")
        return {name: fields[written] for name, written in written_as.items()}


def _letters(name: str) -> str:
    return _WORD_BREAKS.sub("", fold(name))


def parse_saved_time(value: object) -> datetime:
    """ISO 8601, or another spelling that can mean only one instant. Raises ValueError."""
    # The usual spelling, read in C: an import is bound by such steps.
    try:
        usual = msgspec.convert(value, datetime)
        if 2 < usual.year < 9998:
            return usual.astimezone(UTC) if usual.tzinfo else datetime.combine(usual, usual.time(), UTC)
    except (msgspec.ValidationError, UnicodeError):
        pass
    text = value if isinstance(value, str) else reprlib.repr(value)
    try:
        return parse_time(text)
    except ValueError:
        with suppress(ValueError):
            if moment := _other_spelling(text.strip()):
                return moment
        raise


def _other_spelling(text: str) -> datetime | None:
    if unix := _UNIX_TIME.fullmatch(text):
        return _EPOCH + (timedelta(seconds=float(text)) if unix["seconds"] else timedelta(milliseconds=float(text)))
    if _RFC_2822.fullmatch(text):
        return parse_time(parsedate_to_datetime(text).isoformat())
    return parse_time(text.replace("/", "-", 2)) if _SLASHED.match(text) else None
