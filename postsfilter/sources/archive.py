"""Reading the archive: JSON Lines, one record a line."""

import io
import json
import typing
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.names import UNSTORABLE
from postsfilter.language.problems import quote
from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.records import FORMAT, EndRecord, ForumRecord, parse_time
from postsfilter.sources.staging import Staging
from postsfilter.sources.summary import Summary


def read(stream: io.BufferedReader, name: str, staging: Staging) -> None:
    forum, has_end, number = None, False, 0
    for number, line in streams.lines(stream, name):
        if line.isspace():
            continue
        fields = _parse_line(line, name, number, staging.summary)
        shape = staging.shapes.get(fields["type"])
        if shape is None:
            staging.summary.note(f"records of the unknown type {quote(fields['type'])}, left out")
            continue
        _read_times(fields, shape, name, number)
        _close_unclear_permissions(fields, staging.summary)
        if shape is ForumRecord:
            forum = _read_forum(fields, forum, staging, name, number)
        elif shape is EndRecord:
            has_end = True
        else:
            staging.add(shape, fields, name, number)
    if forum is None:
        raise SourceError.at(name, None, 'an archive needs a line such as {"type": "forum", "format": 1}.')
    if forum.has_end and not has_end:
        raise SourceError.at(name, number, 'the archive is cut off: its {"type": "end"} line is missing.')
    staging.forum = forum
    staging.saw_time(forum.as_of)


def _parse_line(line: str, name: str, number: int, summary: Summary) -> dict[str, Any]:
    try:
        # Files that were joined together have a BOM in the middle.
        fields = _loads(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise SourceError.at(name, number, f"this is not JSON ({error.msg}: column {error.colno}).") from None
    except (ValueError, RecursionError):
        raise SourceError.at(name, number, "this JSON nests too deep, or holds too long a number.") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("type"), str):
        raise SourceError.at(name, number, 'each line must be one JSON object with a "type".')
    if "\\u" in line:
        fields = {_storable(key, summary): _storable(value, summary) for key, value in fields.items()}
    return fields


def _loads(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError):
        # Slower, but it accepts more, such as half a surrogate pair, and says where a fault is.
        return json.loads(line)


def _storable(value: Any, summary: Summary) -> Any:
    if isinstance(value, list):
        return [_storable(item, summary) if isinstance(item, str) else item for item in value]
    if isinstance(value, str) and UNSTORABLE.search(value):
        summary.note("texts with a NUL or half a surrogate pair, which became U+FFFD")
        return UNSTORABLE.sub("\ufffd", value)
    return value


@cache
def _time_fields(shape: type) -> list[str]:
    return [name for name, hint in typing.get_type_hints(shape).items() if hint in (datetime, datetime | None)]


def _read_times(fields: dict[str, Any], shape: type, name: str, number: int) -> None:
    for field in _time_fields(shape):
        try:
            if fields.get(field) is not None:
                fields[field] = parse_time(fields[field])
        except ValueError as error:
            raise SourceError.at(name, number, f"{field} {error}.") from None


def _close_unclear_permissions(fields: dict[str, Any], summary: Summary) -> None:
    private: dict[str, Any] = {}
    if fields["type"] in ("category", "tag"):
        private = {key: [] for key in ("readers", "writers") if not _is_id_list(fields.get(key))}
    elif fields["type"] == "group" and not isinstance(fields.get("visibility"), str | None):
        private = {"visibility": "admins"}
    elif fields["type"] == "forum" and not isinstance(fields.get("login_required"), bool | None):
        private = {"login_required": True}
    summary.note("permissions that could not be understood, made private", len(private))
    fields |= private


def _is_id_list(value: Any) -> bool:
    if not isinstance(value, list):
        return value is None
    return all(type(item) is int and abs(item) <= MAX_INTEGER // 2 for item in value)


def _read_forum(
    fields: dict[str, Any], earlier: ForumRecord | None, staging: Staging, name: str, number: int
) -> ForumRecord:
    if earlier is not None:
        raise SourceError.at(name, number, "an archive holds one forum, and this is a second.")
    forum = staging.build(ForumRecord, fields, name, number)
    if forum.format != FORMAT:
        raise SourceError.at(name, number, f"the archive has format {forum.format}; this version reads {FORMAT}.")
    return forum
