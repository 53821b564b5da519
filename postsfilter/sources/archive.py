"""Reads the archive: JSON Lines, with one record on each line."""

import json
from typing import Any

import msgspec

from postsfilter.sources.cleaning import replace_unstorable
from postsfilter.sources.errors import SourceError
from postsfilter.sources.opening import OpenedSource
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.staging import Staging
from postsfilter.sources.streams import read_lines

_TYPE_FIELD = NameMatcher(["type"])


def read(source: OpenedSource, staging: Staging) -> None:
    file, number = source.location, 0
    for number, line in read_lines(source.open(), file):
        if not line.isspace():
            record = _parse_line(line, file, number)
            # JSON can hold an unstorable character only as an escape, so most lines need no search for one.
            if "\\u" in line:
                record = replace_unstorable(record, staging.summary)
            staging.add_storable_record(record, number)
    if not (staging.has_forum_record or staging.is_partial):
        cause = (
            'an archive needs a line such as {"type": "forum", "format": 1}. If it holds only changes, add --partial.'
        )
        raise SourceError.at(file, None, cause)
    staging.check_end_record(number)


def _parse_line(line: str, file: str, number: int) -> dict[str, Any]:
    try:
        # Files that were joined together have a BOM in the middle.
        record = _loads(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise SourceError.at(file, number, f"this is not JSON ({error.msg}: column {error.colno}).") from None
    except (ValueError, RecursionError):
        raise SourceError.at(file, number, "this JSON nests too deep, or holds too long a number.") from None
    if isinstance(record, dict) and "type" not in record:
        record = _TYPE_FIELD.normalise_keys(record, file, number)
    if not isinstance(record, dict) or not isinstance(record.get("type"), str):
        raise SourceError.at(file, number, 'each line must be one JSON object with a "type".')
    return record


def _loads(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError):
        # Python's parser is slower, but accepts more, such as half a surrogate pair, and says where an error is.
        return json.loads(line)
