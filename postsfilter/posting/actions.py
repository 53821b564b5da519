"""Performing a registered action, and giving up changes made here once the source has been changed instead."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from postsfilter.db.connection import write_transaction
from postsfilter.errors import InvalidInput
from postsfilter.extensions.actions import Action, Target
from postsfilter.language.names import fold
from postsfilter.models import Post, TagChange, Topic
from postsfilter.permissions.guardian import Guardian

_STATE = {
    "topic": {name: name for name in ("id", "category_id", "closed", "archived", "listed")},
    "post": {"id": "id", "topic_id": "topic_id", "post_number": "number", "hidden": "hidden", "deleted": "deleted"},
}


def perform(guardian: Guardian, action: Action, target_id: int, arguments: Mapping[str, str]) -> dict[str, Any]:
    """Apply the action on this site, and return its target's state."""
    if action.needs_argument and not arguments:
        raise InvalidInput(f"Give {' or '.join(parameter.name for parameter in action.parameters)}.")
    with write_transaction():
        action.apply(guardian, target_id, **arguments)
        return read_state(action.target, target_id)


def read_state(target: Target, target_id: int) -> dict[str, Any]:
    """Return no text or name, so that whoever has just changed the target may be told even if it is now deleted."""
    rows: Any = (Topic if target == "topic" else Post).objects
    return dict(zip(_STATE[target], rows.values_list(*_STATE[target].values()).get(pk=target_id), strict=True))


def forget_local_fields(model: type[Topic] | type[Post], row_id: int, fields: Collection[str]) -> None:
    """Let imports set these fields again."""
    with write_transaction():
        rows = model.objects.select_for_update().filter(pk=row_id, local_fields__isnull=False)
        for names in rows.values_list("local_fields", flat=True):
            kept = [
                name
                for name in names or ()
                if ("category_id" if name.startswith(Topic.MOVED_FROM) else name) not in fields
            ]
            rows.update(local_fields=kept or None)


def forget_local_tags(topic_id: int, names: Iterable[str]) -> None:
    """Let imports decide again whether the topic has these tags."""
    TagChange.objects.filter(topic_id=topic_id, tag__key__in=[fold(name) for name in names]).delete()
