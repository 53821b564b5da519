"""The built-in types of event, and which of them describe a change to a row."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from django.db.models import Model

from postsfilter.extensions.registry import Registry
from postsfilter.models import Category, Event, Member, Post, Tag, Topic

Row = Mapping[str, Any]

_DESCRIPTIONS = {
    "post.created": "A post was added.",
    "post.edited": "A post's text, or the time of its last edit, changed.",
    "post.deleted": "A post was deleted.",
    "post.restored": "A deleted post came back.",
    "post.hidden": "A post was hidden.",
    "post.unhidden": "A hidden post was shown again.",
    "post.liked": "A post's likes rose.",
    "post.unliked": "A post's likes fell.",
    "post.moved": "A post got another topic or number.",
    "post.changed": "Something else about a post changed, such as its author or score.",
    "topic.created": "A topic was added.",
    "topic.edited": "A topic's title or slug changed.",
    "topic.deleted": "A topic was deleted.",
    "topic.restored": "A deleted topic came back.",
    "topic.moved": "A topic got another category.",
    "topic.tagged": "A topic gained tags.",
    "topic.untagged": "A topic lost tags.",
    "topic.closed": "A topic was closed.",
    "topic.reopened": "A closed topic was opened again.",
    "topic.archived": "A topic was archived.",
    "topic.unarchived": "A topic left the archive.",
    "topic.listed": "An unlisted topic was listed.",
    "topic.unlisted": "A topic was unlisted.",
    "topic.changed": "Something else about a topic changed, such as its author or kind.",
    "member.changed": "A member was renamed, deleted or restored.",
    "tag.changed": "A tag's name or readers changed, or it was deleted or restored.",
    "category.changed": "A category's name, slug, parent or readers changed, or it was deleted or restored.",
    "forum.imported": "A first or replacing import loaded the forum. It logs no other event.",
}
BUILT_IN_TYPES = frozenset(_DESCRIPTIONS)
_LEAVE_POSTS_ALONE = {"topic.archived", "topic.unarchived"}

# For each logged column, the type of event that reports it. A pair is for a value that rose, and for one that fell.
COLUMNS: dict[type[Model], dict[str, str | tuple[str, str]]] = {
    Post: {
        **dict.fromkeys(("topic_id", "number"), "moved"),
        **dict.fromkeys(("raw", "cooked", "updated_at"), "edited"),
        **dict.fromkeys(("author_id", "created_at", "whisper", "score", "reply_to"), "changed"),
        "like_count": ("liked", "unliked"),
        "hidden": ("hidden", "unhidden"),
        "deleted": ("deleted", "restored"),
    },
    Topic: {
        "category_id": "moved",
        **dict.fromkeys(("title", "slug"), "edited"),
        **dict.fromkeys(("author_id", "created_at", "kind", "close_reason"), "changed"),
        "closed": ("closed", "reopened"),
        "archived": ("archived", "unarchived"),
        "listed": ("listed", "unlisted"),
        "deleted": ("deleted", "restored"),
    },
    Member: dict.fromkeys(("username", "deleted"), "changed"),
    Tag: dict.fromkeys(("name", "readers", "deleted"), "changed"),
    Category: dict.fromkeys(("name", "slug", "parent_id", "readers", "deleted"), "changed"),
}


def register(registry: Registry) -> None:
    for name, description in _DESCRIPTIONS.items():
        registry.add_event_type(name, description=description, changes_posts=name not in _LEAVE_POSTS_ALONE)


def row_events(model: type[Model], before: Row | None, after: Row) -> list[Event]:
    """Return the unsaved events that describe a change to a row. `before` is None for a new row.

    Rows are keyed by attribute name, and a topic's tags are `tag_ids`. Only the columns in `after` are compared, and
    `before` must have them too. One of the two must have `id`, and for a post `topic_id`.
    """
    columns = COLUMNS.get(model, {})
    if before is not None:
        changes = [*_column_changes(columns, before, after), *_tag_changes(before, after)]
    elif model in (Post, Topic):
        # A new post's text is left out, because the post or the event of its first edit has it.
        values = {name: after[name] for name in columns if name in after and name not in Post.BODY_FIELDS}
        changes = [("created", {}, values | ({"tag_ids": sorted(after["tag_ids"])} if "tag_ids" in after else {}))]
    else:
        changes = []
    row = {**(before or {}), **after}
    return [
        Event(type=f"{model._meta.model_name}.{verb}", before=_to_json(old), after=_to_json(new), **_ids(model, row))
        for verb, old, new in changes
    ]


def _column_changes(
    columns: Mapping[str, str | tuple[str, str]], before: Row, after: Row
) -> Iterator[tuple[str, Row, Row]]:
    verbs = {}
    for name, verb in columns.items():
        if name in after and after[name] != before[name]:
            verbs[name] = verb if isinstance(verb, str) else verb[0] if after[name] > before[name] else verb[1]
    if "closed" in verbs and "close_reason" in verbs:
        verbs["close_reason"] = verbs["closed"]
    for verb in dict.fromkeys(verbs.values()):
        names = [name for name in verbs if verbs[name] == verb]
        yield verb, {name: before[name] for name in names}, {name: after[name] for name in names}


def _tag_changes(before: Row, after: Row) -> Iterator[tuple[str, Row, Row]]:
    """Report a swap of tags as a loss and then a gain, so that a consumer of either type hears of it."""
    if "tag_ids" in after:
        old, new = set(before["tag_ids"]), set(after["tag_ids"])
        for verb, start, end in (("untagged", old, old & new), ("tagged", old & new, new)):
            if start != end:
                yield verb, {"tag_ids": sorted(start)}, {"tag_ids": sorted(end)}


def _ids(model: type[Model], row: Row) -> dict[str, int]:
    if model is Post:
        return {"post_id": row["id"], "topic_id": row["topic_id"]}
    return {"topic_id" if model is Topic else "subject_id": row["id"]}


def _to_json(values: Row) -> dict[str, Any]:
    """Write times in full, where Django's encoder would drop their microseconds."""
    return {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }
