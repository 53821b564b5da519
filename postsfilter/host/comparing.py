"""Finds the records that differ from what the mirror holds. It only reads, so it holds up no writer."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Model, Q, QuerySet
from msgspec.structs import asdict

from postsfilter.content import markup
from postsfilter.content.markup_limits import TooComplex
from postsfilter.db.expressions import in_ids
from postsfilter.host.kinds import GROUPS, POSTS, TAGS, TOPICS, Kind
from postsfilter.host.reading import Place
from postsfilter.models import FIRST_LOCAL_ID, AutomatedPost, Forum, Membership, TagSynonym, TopicTag
from postsfilter.sources.records import FORUM_PERMISSIONS, ForumRecord

# The list fields that are stored as rows: their table, and its columns for the owner and the value.
_LINKS: dict[Kind, tuple[str, type[Model], Q, str, str]] = {
    GROUPS: ("members", Membership, Q(member_id__lt=FIRST_LOCAL_ID), "group_id", "member_id"),
    TAGS: ("synonyms", TagSynonym, Q(), "tag_id", "name"),
    TOPICS: ("tags", TopicTag, Q(), "topic_id", "tag_id"),
}


def mirrored(kind: Kind) -> QuerySet[Any]:
    """The mirror's rows that came from the host, deleted ones included."""
    return kind.model._base_manager.filter(imported=True, pk__lt=FIRST_LOCAL_ID)


def live_ids(kind: Kind, ids: Collection[int] | None = None) -> set[int]:
    """The ids of the host's rows that the mirror holds and has not deleted: all of them, or those among `ids`."""
    rows = mirrored(kind).filter(deleted=False)
    return set((rows if ids is None else rows.filter(in_ids("id", ids))).values_list("id", flat=True))


def stored_places(topic_ids: Collection[int]) -> dict[int, Place]:
    posts = mirrored(POSTS).filter(in_ids("topic_id", topic_ids), deleted=False)
    return {pk: Place(*place) for pk, *place in posts.values_list("id", *Place._fields)}


def stored_topics_of(post_ids: Collection[int]) -> set[int]:
    return set(mirrored(POSTS).filter(in_ids("id", post_ids)).values_list("topic_id", flat=True))


def have_settings_changed(settings: ForumRecord) -> bool:
    forum = Forum.load()
    is_renamed = bool(settings.name) and settings.name != forum.name
    return is_renamed or any(getattr(forum, name) != getattr(settings, name) for name in FORUM_PERMISSIONS)


def find_changes(kind: Kind, ids: Collection[int], records: Mapping[int, Any]) -> dict[int, Any | None]:
    """Return, by id, the records that the mirror lacks or holds differently, and None for each row that must go."""
    changes: dict[int, Any | None] = dict.fromkeys(sorted(live_ids(kind, set(ids) - records.keys())))
    stored = _load_stored(kind, records.keys()) if records else {}
    return changes | {pk: record for pk, record in records.items() if pk not in stored or _differs(record, stored[pk])}


def _load_stored(kind: Kind, ids: Collection[int]) -> dict[int, dict[str, Any]]:
    """Return the mirror's rows, with the names that records give to their fields."""
    columns = [field.name for field in kind.model._meta.fields if field.name in kind.record_class.__struct_fields__]
    stored = {row["id"]: row for row in mirrored(kind).filter(in_ids("id", ids)).values(*columns)}
    if kind is POSTS:
        automated_ids = set(AutomatedPost.objects.filter(in_ids("post_id", ids)).values_list("post_id", flat=True))
        for pk, row in stored.items():
            row["automated"] = pk in automated_ids
    if kind in _LINKS:
        name, model, condition, owner, column = _LINKS[kind]
        table = model._base_manager.filter(condition)
        values = defaultdict(set)
        for pk, value in table.filter(in_ids(owner, ids)).values_list(owner, column):
            values[pk].add(value)
        for pk, row in stored.items():
            row[name] = values[pk]
    return stored


def _differs(record: Any, row: dict[str, Any]) -> bool:
    wanted = asdict(record)
    if "updated_at" in wanted:
        wanted["updated_at"] = wanted["updated_at"] or wanted["created_at"]
    # The loader keeps local edits, and derives a slug and HTML that the host does not give.
    skipped = {"local_fields", "cooked", *(row.get("local_fields") or ()), *([] if wanted.get("slug") else ["slug"])}
    if wanted.get("automated") is None:
        skipped.add("automated")
    for name in row.keys() - skipped:
        if row[name] != (set(wanted[name]) if isinstance(row[name], set) else wanted[name]):
            return True
    html = wanted.get("cooked")
    if html is None or html == row["cooked"] or "cooked" in (row["local_fields"] or ()):
        return False
    try:
        return bool(markup.sanitize_html(html) != row["cooked"])
    except TooComplex:
        return False
