"""Turns the values that a host gives into checked records. What cannot be understood is made private, and logged."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from django.db.models import Model, QuerySet
from django.utils.functional import Promise

from postsfilter.extensions.host import EVERYONE, HostForum
from postsfilter.extensions.summary import Summary
from postsfilter.host.kinds import TOPICS, Kind
from postsfilter.models import FIRST_LOCAL_ID
from postsfilter.sources.cleaning import replace_unstorable
from postsfilter.sources.records import FORMAT, ForumRecord

logger = logging.getLogger("postsfilter.host")

_MAX_LOGGED_PROBLEMS = 20
# The types of a HostForum's settings, and their most private values.
_SETTINGS: dict[str, tuple[Any, Any]] = {
    "login_required": (bool, True),
    "logged_in_group": (int | None, None),
    "restricts_admins": (bool, True),
}


class Problems:
    """Counts problems in the summary, and logs the first few of each kind. Without a summary it reports nothing."""

    def __init__(self, summary: Summary | None) -> None:
        self._summary = summary
        self._logged: dict[str, set[str]] = {}

    def made_private(self, subject: str, error: Exception) -> None:
        self._report("permissions that could not be understood, made private", f"{subject} is made private", error)

    def left_out(self, subject: str, error: Exception) -> None:
        self._report("rows that could not be read, left out", f"{subject} is left out of the mirror", error)

    def _report(self, note: str, outcome: str, error: Exception) -> None:
        logged = self._logged.setdefault(note, set())
        if self._summary is not None and outcome not in logged:
            self._summary.note(note)
            if len(logged) < _MAX_LOGGED_PROBLEMS:
                logged.add(outcome)
                is_ours = isinstance(error, BadValue | msgspec.ValidationError)
                logger.error("%s: %s", outcome, error, exc_info=None if is_ours else error)


class BadValue(ValueError):
    """A host's value has no meaning in its field."""


def build_forum_record(forum: HostForum, problems: Problems) -> ForumRecord:
    settings = {}
    for name, (expected_type, most_private) in _SETTINGS.items():
        try:
            settings[name] = msgspec.convert(getattr(forum, name), expected_type)
        except Exception as error:
            problems.made_private(f"The forum's {name}", error)
            settings[name] = most_private
    return ForumRecord(format=FORMAT, name=str(forum.name), **settings)


def build_record(kind: Kind, values: Mapping[str, Any], group_ids: Collection[int], problems: Problems) -> Any | None:
    """Return the record, or None for a row that stays out. A value may be the exception that reading it raised."""
    subject = f"{kind.name} {values.get('id')!r}"
    fields = {}
    try:
        for name, value in {**kind.defaults, **values}.items():
            if name not in kind.private:
                fields[name] = _clean_value(kind, name, value)
                continue
            try:
                fields[name] = _clean_permission(kind, name, value, group_ids)
            except Exception as error:
                problems.made_private(f"The field {name!r} of {subject}", error)
                fields[name] = kind.private[name]
        present = {name: value for name, value in replace_unstorable(fields, Summary()).items() if value is not None}
        record = msgspec.convert(present, kind.record_class)
        if abs(record.id) >= FIRST_LOCAL_ID:
            raise BadValue(f"ids must be below {FIRST_LOCAL_ID:,}.")
    except Exception as error:
        problems.left_out(subject.capitalize(), error)
        return None
    return None if record.deleted else record


def _clean_value(kind: Kind, name: str, value: Any) -> Any:
    if name != "id" and name not in kind.field_names:
        raise BadValue(f"it has the unknown field {name!r}.")
    if kind is TOPICS and name == "category":
        if value is None:
            raise BadValue("it has no category. To let everyone read such a topic, give EVERYONE.")
        if value is EVERYONE:
            return None
    if kind is TOPICS and name == "kind" and value is None:
        raise BadValue("its kind is None.")
    return _plain(value)


def _clean_permission(kind: Kind, name: str, value: Any, group_ids: Collection[int]) -> Any:
    if name not in kind.lists:
        return msgspec.convert(_plain(value), type(kind.private[name]))
    if value is EVERYONE and name != "members":
        return None
    if value is None:
        raise BadValue("it is None or not declared. Give a list of ids or, for readers and writers, EVERYONE.")
    ids = sorted(set(msgspec.convert(_plain(value), list[int])))
    if name in ("readers", "writers") and (unknown := [pk for pk in ids if pk not in group_ids]):
        raise BadValue(f"it names the unknown group {unknown[0]}.")
    return ids


def _plain(value: Any) -> Any:
    """Replace model instances with their ids, collections with lists, and lazy or marked text with plain text."""
    if isinstance(value, Exception):
        raise value
    if isinstance(value, Model):
        return value.pk
    if isinstance(value, list | tuple | set | frozenset | QuerySet):
        return [_plain(item) for item in value]
    if isinstance(value, Promise):
        value = str(value)
    return str.__str__(value) if isinstance(value, str) else value
