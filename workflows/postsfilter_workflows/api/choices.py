"""What the editor's pickers offer. The server searches, so they stay quick however many names there are."""

from typing import Any

from django.db.models import Q

from postsfilter.db import in_ids
from postsfilter.extensions import MAX_SUGGESTIONS, names_starting
from postsfilter.language import fold
from postsfilter.permissions import BUILT_IN_ACTORS, Guardian

KINDS = ("category", "tag", "member", "actor", "group", "topic")
_MOST_CATEGORIES = 300


def choices(kind: str, text: str, guardian: Guardian) -> list[dict[str, Any]]:
    if kind == "category":
        return _categories(fold(text), guardian)
    if kind == "topic":
        by_id = in_ids("id", [int(text)] if text.isdecimal() and len(text) < 18 else [])
        topics = guardian.topics().filter(by_id | Q(title__icontains=text))
        rows = topics.order_by("-id").values_list("id", "title")[:MAX_SUGGESTIONS]
        return [_choice(str(topic_id), f"{title} (#{topic_id})") for topic_id, title in rows]
    rows_of: Any = {"tag": guardian.tags, "group": guardian.groups}.get(kind, guardian.members)
    names = names_starting(rows_of(), text.removeprefix("@"))
    if kind == "actor":
        built_in = [name for name in reversed(BUILT_IN_ACTORS) if name.startswith(fold(text))]
        names = built_in + [f"@{name}" if fold(name) in BUILT_IN_ACTORS else name for name in names]
    return [_choice(name, name) for name in names]


def _choice(value: str, label: str, depth: int = 0) -> dict[str, Any]:
    return {"value": value, "label": label, "depth": depth}


def _categories(text: str, guardian: Guardian) -> list[dict[str, Any]]:
    """As a tree. A search shows each match with its path instead."""
    tree = guardian.categories()
    rows = sorted(
        (row for row in tree if not row.deleted), key=lambda row: [fold(step.name) for step in tree.lineage(row)]
    )
    found = [row for row in rows if text in fold(f"{tree.full_name(row)} {tree.path(row)}")][:_MOST_CATEGORIES]
    if text:
        return [_choice(tree.reference(row), tree.full_name(row)) for row in found]
    return [_choice(tree.reference(row), row.name, len(tree.lineage(row)) - 1) for row in found]
