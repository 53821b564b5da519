"""Reading the archive: JSON Lines, one record a line."""

import io
import json
import typing
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from postsfilter.extensions.summary import Summary
from postsfilter.language.names import UNSTORABLE
from postsfilter.language.problems import quote
from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.records import FORMAT, EndRecord, ForumRecord, Id
from postsfilter.sources.spellings import Names, parse_saved_time
from postsfilter.sources.staging import Staging

_TYPE = Names(["type"])
_CHOICES = {"topic": ("kind", "close_reason"), "group": ("visibility",)}
_PERMISSIONS: dict[str, dict[str, tuple[Any, Any]]] = {
    # For each field: what it should be, and its most private value.
    "category": {"readers": (list[Id], []), "writers": (list[Id], [])},
    "tag": {"readers": (list[Id], []), "categories": (list[Id], [])},
    "member": {"active": (bool, False)},
    "group": {"visibility": (str, "admins")},
    "forum": {
        "login_required": (bool, True),
        "logged_in_group": (Id, None),
        "draft_readers": (list[Id], []),
        "restricts_admins": (bool, True),
    },
}


def read(stream: io.BufferedReader, name: str, staging: Staging) -> None:
    forum, has_end, number = None, False, 0
    types = Names(staging.shapes)
    for number, line in streams.lines(stream, name):
        if line.isspace():
            continue
        fields = _parse_line(line, name, number, staging.summary)
        kind = types.find(fields["type"])
        if kind is None:
            staging.summary.note(f"records of the unknown type {quote(fields['type'])}, left out")
            continue
        shape: Any = staging.shapes[kind]
        if not fields.keys() <= _field_names(shape).known:
            fields = _known_fields(fields, kind, staging, name, number)
        _read_times(fields, shape, name, number)
        if kind in _CHOICES:
            _read_choices(fields, kind)
        if kind in _PERMISSIONS:
            _close_unclear_permissions(fields, kind, staging.summary)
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
    if isinstance(fields, dict) and "type" not in fields:
        fields = _TYPE.respell(fields, name, number)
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
def _field_names(shape: type) -> Names:
    return Names(["type", *typing.get_type_hints(shape)])


def _known_fields(fields: dict[str, Any], kind: str, staging: Staging, name: str, number: int) -> dict[str, Any]:
    shape: Any = staging.shapes[kind]
    names = _field_names(shape)
    fields = names.respell(fields, name, number)
    for unknown in sorted(fields.keys() - names.known):
        staging.summary.note(f"{kind} records with the unknown field {quote(unknown)}, which was ignored")
        del fields[unknown]
    return fields


@cache
def _time_fields(shape: type) -> list[str]:
    return [name for name, hint in typing.get_type_hints(shape).items() if hint in (datetime, datetime | None)]


def _read_times(fields: dict[str, Any], shape: type, name: str, number: int) -> None:
    for field in _time_fields(shape):
        try:
            if fields.get(field) is not None:
                fields[field] = parse_saved_time(fields[field])
        except ValueError as error:
            raise SourceError.at(name, number, f"{field} {error}.") from None


def _read_choices(fields: dict[str, Any], kind: str) -> None:
    for field in _CHOICES[kind]:
        if isinstance(fields.get(field), str):
            fields[field] = fields[field].strip().lower()


def _close_unclear_permissions(fields: dict[str, Any], kind: str, summary: Summary) -> None:
    for field, (expected, private) in _PERMISSIONS[kind].items():
        try:
            if fields.get(field) is not None:
                fields[field] = msgspec.convert(fields[field], expected, strict=False)
        except msgspec.ValidationError:
            summary.note("permissions that could not be understood, made private")
            fields[field] = private


def _read_forum(
    fields: dict[str, Any], earlier: ForumRecord | None, staging: Staging, name: str, number: int
) -> ForumRecord:
    if earlier is not None:
        raise SourceError.at(name, number, "an archive holds one forum, and this is a second.")
    forum = staging.build(ForumRecord, fields, name, number)
    if forum.format != FORMAT:
        raise SourceError.at(name, number, f"the archive has format {forum.format}; this version reads {FORMAT}.")
    return forum
