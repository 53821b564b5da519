"""The choices in the editor's pickers. They are searched on the server, to stay quick on a large forum."""

from typing import Any

from django.db.models import Q

from postsfilter.db import in_ids
from postsfilter.extensions import MAX_SUGGESTIONS, names_starting
from postsfilter.language import fold
from postsfilter.permissions import BUILT_IN_ACTORS, Guardian
from postsfilter_workflows.delivery.secrets import list_secret_names

KINDS = ("category", "tag", "member", "actor", "group", "topic", "secret")
_MAX_CATEGORIES = 300


def search_choices(kind: str, text: str, guardian: Guardian) -> list[dict[str, Any]]:
    if kind == "category":
        return _search_categories(fold(text), guardian)
    if kind == "secret":
        return [_choice(name, name) for name in list_secret_names() if fold(text) in fold(name)]
    if kind == "topic":
        by_id = in_ids("id", [int(text)] if text.isdecimal() and len(text) < 18 else [])
        topics = guardian.topics().filter(by_id | Q(title__icontains=text))
        rows = topics.order_by("-id").values_list("id", "title")[:MAX_SUGGESTIONS]
        return [_choice(str(topic_id), f"{title} (#{topic_id})") for topic_id, title in rows]
    get_queryset: Any = {"tag": guardian.tags, "group": guardian.groups}.get(kind, guardian.members)
    names = names_starting(get_queryset(), text.removeprefix("@"))
    if kind == "actor":
        built_in = [name for name in reversed(BUILT_IN_ACTORS) if name.startswith(fold(text))]
        names = built_in + [f"@{name}" if fold(name) in BUILT_IN_ACTORS else name for name in names]
    return [_choice(name, name) for name in names]


def _choice(value: str, label: str, depth: int = 0) -> dict[str, Any]:
    return {"value": value, "label": label, "depth": depth}


def _search_categories(text: str, guardian: Guardian) -> list[dict[str, Any]]:
    """Without search text, list the category tree by depth. With it, list the matches by their full names."""
    tree = guardian.categories()
    rows = [row for row in tree if not row.deleted]
    rows.sort(key=lambda row: [fold(ancestor.name) for ancestor in tree.lineage(row)])
    matches = [row for row in rows if text in fold(f"{tree.full_name(row)} {tree.path(row)}")][:_MAX_CATEGORIES]
    if text:
        return [_choice(tree.query_value(row), tree.full_name(row)) for row in matches]
    return [_choice(tree.query_value(row), row.name, len(tree.lineage(row)) - 1) for row in matches]
