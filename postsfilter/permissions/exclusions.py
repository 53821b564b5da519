"""The categories that POSTSFILTER_EXCLUDED_CATEGORIES hides from everyone, admins included."""

import logging
import time

from postsfilter import conf
from postsfilter.permissions.categories import CategoryTree

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 60
_warned_at: dict[str, float] = {}


def excluded_ids(categories: CategoryTree) -> set[int]:
    excluded: set[int] = set()
    for entry in conf.excluded_categories():
        # A category that was deleted from the source may still hold topics.
        with_deleted = CategoryTree(row._replace(deleted=False) for row in categories)
        ids = categories.find(entry) | with_deleted.find(entry)
        excluded |= ids
        now = time.monotonic()
        if not ids and (entry not in _warned_at or now - _warned_at[entry] > _SECONDS_BETWEEN_WARNINGS):
            _warned_at[entry] = now
            logger.warning(describe_unmatched(entry))
    return excluded


def describe_unmatched(entry: str) -> str:
    return f"POSTSFILTER_EXCLUDED_CATEGORIES holds {entry!r}, which names no category: it hides NOTHING."
