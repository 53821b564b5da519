"""Reads field names and times in the various ways that other programs and people write them."""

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
# Checked first, because `parsedate_to_datetime` would ignore a PM, or a zone that it does not know.
_RFC_2822 = re.compile(r"(?:[a-z]{3}, )?\d\d? [a-z]{3} [12]\d{3} \d\d:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?|Z)", re.I)
_DATE_WITH_SLASHES = re.compile(r"[0-9]{4}/[0-9]{2}/[0-9]{2}")


class NameMatcher:
    """Matches names regardless of letter case and word breaks, so that "Hidden" is never ignored as unknown."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = frozenset(known)
        self._by_key = {_name_key(name): name for name in sorted(self.known)}

    def find(self, name: str) -> str | None:
        return name if name in self.known else self._by_key.get(_name_key(name))

    def normalise_keys(self, fields: Mapping[str, Value], file: str, line: int | None) -> dict[str, Value]:
        """Return the fields under their known names. Unknown fields keep their names."""
        originals: dict[str, str] = {}
        for name in fields:
            first = originals.setdefault(self.find(name) or name, name)
            if first != name:
                raise SourceError.at(file, line, f"{quote(first)} and {quote(name)} are one field. Keep one.")
        return {name: fields[original] for name, original in originals.items()}


def _name_key(name: str) -> str:
    return _WORD_BREAKS.sub("", fold(name))


def parse_timestamp(value: object) -> datetime:
    """Parse ISO 8601, or another format that can mean only one instant. Raise ValueError for anything else."""
    # msgspec reads the usual format in C, which matters for the speed of an import.
    try:
        moment = msgspec.convert(value, datetime)
        if 2 < moment.year < 9998:
            return moment.astimezone(UTC) if moment.tzinfo else datetime.combine(moment, moment.time(), UTC)
    except (msgspec.ValidationError, UnicodeError):
        pass
    text = value if isinstance(value, str) else reprlib.repr(value)
    try:
        return parse_time(text)
    except ValueError:
        with suppress(ValueError):
            if parsed := _parse_other_format(text.strip()):
                return parsed
        raise


def _parse_other_format(text: str) -> datetime | None:
    if unix := _UNIX_TIME.fullmatch(text):
        return _EPOCH + (timedelta(seconds=float(text)) if unix["seconds"] else timedelta(milliseconds=float(text)))
    if _RFC_2822.fullmatch(text):
        return parse_time(parsedate_to_datetime(text).isoformat())
    return parse_time(text.replace("/", "-", 2)) if _DATE_WITH_SLASHES.match(text) else None
