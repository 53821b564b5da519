"""Prepares the fields of a record in the archive's form, which another program may have written, for validation."""

import typing
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from postsfilter.extensions.summary import Summary
from postsfilter.language.names import UNSTORABLE_CHARACTERS
from postsfilter.language.problems import quote
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import NameMatcher, parse_timestamp
from postsfilter.sources.records import Id

_CHOICE_FIELDS = {"topic": ("kind", "close_reason"), "group": ("visibility",)}
# The type of each permission field, and its most private value.
_PERMISSION_FIELDS: dict[str, dict[str, tuple[Any, Any]]] = {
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


def clean_fields(
    fields: dict[str, Any], type_name: str, record_class: type, summary: Summary, line: int | None
) -> dict[str, Any]:
    names, time_fields = _inspect_fields(record_class)
    if not fields.keys() <= names.known:
        fields = names.normalise_keys(fields, summary.source, line)
        for unknown in sorted(fields.keys() - names.known):
            summary.note(f"{type_name} records with the unknown field {quote(unknown)}, which was ignored")
            del fields[unknown]
    for name in time_fields:
        try:
            if fields.get(name) is not None:
                fields[name] = parse_timestamp(fields[name])
        except ValueError as error:
            raise SourceError.at(summary.source, line, f"{name} {error}.") from None
    for name in _CHOICE_FIELDS.get(type_name, ()):
        if isinstance(fields.get(name), str):
            fields[name] = fields[name].strip().lower()
    # A permission that cannot be understood gets its most private value, so that a mistake never reveals a post.
    for name, (expected_type, most_private) in _PERMISSION_FIELDS.get(type_name, {}).items():
        try:
            if fields.get(name) is not None:
                fields[name] = msgspec.convert(fields[name], expected_type, strict=False)
        except msgspec.ValidationError:
            summary.note("permissions that could not be understood, made private")
            fields[name] = most_private
    return fields


@cache
def _inspect_fields(record_class: type) -> tuple[NameMatcher, list[str]]:
    """Return the names of all of a record's fields, and of those that hold a time."""
    hints = typing.get_type_hints(record_class)
    return NameMatcher(["type", *hints]), [name for name, hint in hints.items() if hint in (datetime, datetime | None)]


def replace_unstorable(fields: Mapping[str, Any], summary: Summary) -> dict[str, Any]:
    """Return a copy of the fields with U+FFFD for each character that a database cannot store."""

    def replace(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [replace(item) if isinstance(item, str) else item for item in value]
        if isinstance(value, str) and UNSTORABLE_CHARACTERS.search(value):
            summary.note("texts with a NUL or half a surrogate pair, which became U+FFFD")
            return UNSTORABLE_CHARACTERS.sub("\ufffd", value)
        return value

    return {replace(name): replace(value) for name, value in fields.items()}
