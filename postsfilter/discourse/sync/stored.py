"""Reads what the mirror holds of the forum, so that a record can change in part."""

from collections.abc import Collection
from typing import Any, TypeVar

from django.db.models import Max, QuerySet

from postsfilter.db.expressions import in_ids
from postsfilter.discourse.sync.session import Record
from postsfilter.models import FIRST_LOCAL_ID, Category, Group, Member, Mirrored, Post, Tag, Topic

Row = TypeVar("Row", bound=Mirrored)

_FIELDS: dict[type[Mirrored], tuple[str, ...]] = {
    Member: ("username", "name", "admin", "moderator", "system", "active", "suspended_till", "trust_level"),
    Group: ("name", "visibility", "whispers"),
    Category: ("name", "slug", "parent", "readers", "writers"),
    Tag: ("name", "readers", "categories"),
}


def live(model: type[Row], ids: Collection[int] | None = None) -> QuerySet[Row]:
    """Return the rows that came from the forum and are not deleted."""
    rows = model._base_manager.filter(imported=True, deleted=False)
    return rows.filter(pk__lt=FIRST_LOCAL_ID) if ids is None else rows.filter(in_ids("id", ids))


def live_ids(model: type[Mirrored], ids: Collection[int] | None = None) -> set[int]:
    return set(live(model, ids).values_list("pk", flat=True))


def highest_post_id() -> int:
    """Return 0 if the mirror has no post of the forum."""
    return live(Post).aggregate(highest=Max("id"))["highest"] or 0


def shown_topics(ids: Collection[int] | None = None) -> QuerySet[Topic]:
    """Return the live topics that are not being withheld."""
    return live(Topic, ids).exclude(kind=Topic.Kind.MESSAGE)


def records(model: type[Mirrored], ids: Collection[int] | None = None) -> dict[int, Record]:
    """Return live rows as records, without their lists of members or synonyms."""
    rows: Any = live(model, ids).values("id", *_FIELDS[model])
    return {row["id"]: {"type": model._meta.model_name, **row} for row in rows}
