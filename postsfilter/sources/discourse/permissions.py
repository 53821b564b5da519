"""Discourse's permission rows as readers and writers. Whatever is in doubt is private."""

from collections import defaultdict
from collections.abc import Collection

from postsfilter.models import Group
from postsfilter.sources.tables import Row, Tables

EVERYONE = 0

_MAY_READ, _MAY_WRITE = ("1", "2", "3"), ("1", "2")
_VISIBILITY_LEVELS = dict(enumerate(Group.Visibility.values))

Grants = list[tuple[int, str | None]]


def group_visibility(group: Row) -> str:
    levels = [group.integer(column) or 0 for column in ("visibility_level", "members_visibility_level")]
    if group.flag("visible") is False or min(levels) < 0:
        return Group.Visibility.ADMINS.value
    return _VISIBILITY_LEVELS.get(max(levels), Group.Visibility.ADMINS.value)


def grants_by(tables: Tables, table: str, column: str) -> dict[int, Grants]:
    grants: dict[int, Grants] = defaultdict(list)
    for row in tables.rows(table):
        permission = row.values.get("permission_type", "1")
        grants[row.id(column)].append((row.id("group_id"), permission and permission.strip()))
    return grants


def category_access(category: Row, grants: Grants) -> dict[str, list[int] | None]:
    if category.flag("read_restricted"):
        grants = [grant for grant in grants if grant[0] != EVERYONE]
    elif not grants:
        return {"readers": None, "writers": None}
    return {"readers": _groups(grants, _MAY_READ), "writers": _groups(grants, _MAY_WRITE)}


def tag_readers(tables: Tables) -> dict[int, list[int] | None]:
    """For each tag in a tag group, who may read it through any of its groups."""
    if "tag_group_permissions" not in tables:
        # Versions without the table had no hidden tags.
        return {}
    by_tag_group = grants_by(tables, "tag_group_permissions", "tag_group_id")
    by_tag: dict[int, Grants] = defaultdict(list)
    for row in tables.rows("tag_group_memberships"):
        by_tag[row.id("tag_id")] += by_tag_group[row.id("tag_group_id")]
    return {tag_id: _groups(grants, _MAY_READ) for tag_id, grants in by_tag.items()}


def _groups(grants: Grants, permissions: Collection[str]) -> list[int] | None:
    groups = {group for group, permission in grants if permission in permissions}
    return None if EVERYONE in groups else sorted(groups)
