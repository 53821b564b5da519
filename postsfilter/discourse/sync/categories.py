"""Reads categories, and who may read and write in each."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

from django.utils import timezone

from postsfilter.discourse.errors import Refused
from postsfilter.discourse.sync import answers, stored
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.session import Record, Session, deletion, note_seen
from postsfilter.models import Category, Group
from postsfilter.sources.discourse import permissions
from postsfilter.sources.tables import Row

_MUTED = 0


class Categories(NamedTuple):
    records: list[Record]
    muted_ids: set[int]


def fetch(session: Session, group_ids: Mapping[str, int]) -> Categories:
    """Read the list, and the own page of each category that is or was restricted, or that the list lacks."""
    listed = {category.id: category for category in _fetch_list(session)}
    before, records = stored.records(Category), list[Record]()
    for pk in sorted(listed.keys() | before.keys()):
        category, old = listed.get(pk), before.get(pk)
        if category and not category.read_restricted and (old is None or old["readers"] is None):
            # Only its own page says who may write in it, and the sweep reads that.
            records.append(_record(category) | {"readers": None, "writers": old["writers"] if old else []})
        elif record := _fetch_one(session, pk, old, group_ids):
            records.append(record)
    return Categories(records, {pk for pk, category in listed.items() if category.notification_level == _MUTED})


def _fetch_list(session: Session) -> Iterator[answers.Category]:
    site = parse(session.client.get("/site.json"), dict[str, Any])
    if not site.get("lazy_load_categories"):
        yield from parse(site.get("categories", []), list[answers.Category])
        return
    parent_ids: list[int | None] = [None]
    for parent_id in parent_ids:
        for category in _fetch_children(session, parent_id):
            yield category
            if category.has_children or category.subcategory_list:
                parent_ids.append(category.id)


def _fetch_children(session: Session, parent_id: int | None) -> Iterator[answers.Category]:
    seen: set[int] = set()
    for page in count(1):
        params = {"page": page} | ({} if parent_id is None else {"parent_category_id": parent_id})
        answer = session.client.get("/categories.json", params)
        found = parse(answer, list[answers.Category], "category_list", "categories")
        new = [category for category in found if category.id not in seen and category.parent_category_id == parent_id]
        if not new:
            return
        seen.update(category.id for category in new)
        yield from new


def _fetch_one(session: Session, pk: int, old: Record | None, group_ids: Mapping[str, int]) -> Record | None:
    try:
        answer = session.client.get(f"/c/{pk}/show.json")
    except Refused as error:
        if not error.is_absence:
            raise
        # Older versions do not tell of the setting that hides categories from admins, but a forbidden one exists.
        if session.sees_everything and error.status != 403:
            return deletion("category", pk)
        if session.has_key:
            session.summary.note("categories that the key's admin cannot read, made private")
        return old and old | {"readers": [], "writers": []}
    category = parse(answer, answers.Category, "category")
    if category.group_permissions is None:
        return _record(category) | {"readers": [] if category.read_restricted else None, "writers": []}
    grants: permissions.Grants = [
        # Older versions give only the name, which is translated. The one group that no list has is "everyone".
        (group_ids.get(grant.group_name, 0) if grant.group_id is None else grant.group_id, str(grant.permission_type))
        for grant in category.group_permissions
    ]
    row = Row({"read_restricted": str(category.read_restricted)}, session.state.url, 0)
    return _record(category) | permissions.category_access(row, grants)


def _record(category: answers.Category) -> Record:
    fields = {"name": category.name, "slug": category.slug or "", "parent": category.parent_category_id}
    return {"type": "category", "id": category.id, **fields}


def build_records(session: Session, asked_at: datetime, records: list[Record]) -> list[Record]:
    newer = session.newer_ids("category", asked_at)
    return [record for record in records if record["id"] not in newer]


def read_unknown(session: Session, ids: set[int | None]) -> None:
    category_ids = {pk for pk in ids if pk is not None}
    for pk in sorted(category_ids - stored.live_ids(Category, category_ids)):
        read_category(session, pk)


def read_category(session: Session, category_id: int) -> None:
    asked_at = timezone.now()
    old = stored.records(Category, [category_id]).get(category_id)
    record = _fetch_one(session, category_id, old, dict(stored.live(Group).values_list("name", "id")))
    if record is None:
        return
    if record.get("deleted"):
        session.verify_key()
    with session.writing():
        if records := build_records(session, asked_at, [record]):
            session.apply(records)
            note_seen("category", [category_id], asked_at)
    read_unknown(session, {record.get("parent")})
