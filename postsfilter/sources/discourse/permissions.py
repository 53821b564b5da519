"""Converts Discourse's permission rows to lists of readers and writers. Whatever is in doubt becomes private."""

from collections import defaultdict
from collections.abc import Collection

from postsfilter.models import Group
from postsfilter.sources.discourse.settings import Settings, normalise
from postsfilter.sources.tables import Row, Tables

EVERYONE, _ADMINS, _STAFF, _ANONYMOUS, _LOGGED_IN = 0, 1, 3, 4, 5

_MAY_READ, _MAY_WRITE = ("1", "2", "3"), ("1", "2")
_VISIBILITY_LEVELS = dict(enumerate(Group.Visibility.values[:5]))

# Pairs of a group id and a permission type.
Grants = list[tuple[int, str | None]]


def pseudo_groups(tables: Tables) -> set[int]:
    custom = {row.id() for row in tables.rows("groups") if row.flag("automatic") is False}
    with_members = {row.id("group_id") for row in tables.rows("group_users")}
    return pseudo_groups_beside(custom | with_members)


def pseudo_groups_beside(real_group_ids: set[int]) -> set[int]:
    """Return the group ids that stand for a kind of visitor. In an older forum, 4 and 5 may be real groups."""
    return {EVERYONE} | ({_ANONYMOUS, _LOGGED_IN} - real_group_ids)


def logged_in_group(pseudo_group_ids: set[int]) -> int:
    """Return the id that means "logged in": 5 or, if that is a real group, 0, which no category or tag stores."""
    return _LOGGED_IN if _LOGGED_IN in pseudo_group_ids else EVERYONE


def draft_readers(settings: Settings, logged_in: int) -> list[int] | None:
    """Return the groups that may read drafts, or None for Discourse's default, which is staff."""
    if "shared_drafts_allowed_groups" in settings:
        groups = settings.ids("shared_drafts_allowed_groups")
        return sorted({logged_in if group == EVERYONE else group for group in groups})
    # The row of this older setting can outlive its use, so it may narrow the default but not widen it.
    return [_ADMINS] if normalise(settings.text("shared_drafts_min_trust_level")) == "admin" else None


def whisper_groups(settings: Settings) -> set[int]:
    """Return the groups that may whisper, which no pseudo-group does. Older versions have only a switch for staff."""
    has_switch_on = normalise(settings.text("enable_whispers")) in ("t", "true")
    return settings.ids("whispers_allowed_groups") | ({_STAFF} if has_switch_on else set())


def group_visibility(group: Row) -> str:
    levels = [group.integer(column) or 0 for column in ("visibility_level", "members_visibility_level")]
    if group.flag("visible") is False or min(levels) < 0:
        return Group.Visibility.ADMINS.value
    return _VISIBILITY_LEVELS.get(max(levels), Group.Visibility.ADMINS.value)


def read_grants(tables: Tables, table: str, column: str) -> dict[int, Grants]:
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
    return {"readers": granted_readers(grants), "writers": _granted_groups(grants, _MAY_WRITE)}


def tag_readers(tables: Tables) -> dict[int, list[int] | None]:
    """Map each tag in a tag group to the groups that may read it through any of its tag groups."""
    if "tag_group_permissions" not in tables:
        # Versions without the table had no hidden tags.
        return {}
    by_tag_group = read_grants(tables, "tag_group_permissions", "tag_group_id")
    by_tag: dict[int, Grants] = defaultdict(list)
    for row in tables.rows("tag_group_memberships"):
        by_tag[row.id("tag_id")] += by_tag_group[row.id("tag_group_id")]
    return {tag_id: granted_readers(grants) for tag_id, grants in by_tag.items()}


def tag_categories(tables: Tables) -> dict[int, list[int]]:
    """Map each tag that is limited to categories, by itself or through a tag group, to those categories."""
    by_tag_group: dict[int, set[int]] = defaultdict(set)
    for row in tables.rows("category_tag_groups"):
        by_tag_group[row.id("tag_group_id")].add(row.id("category_id"))
    by_tag: dict[int, set[int]] = defaultdict(set)
    for row in tables.rows("category_tags"):
        by_tag[row.id("tag_id")].add(row.id("category_id"))
    for row in tables.rows("tag_group_memberships"):
        by_tag[row.id("tag_id")] |= by_tag_group[row.id("tag_group_id")]
    return {tag_id: sorted(categories) for tag_id, categories in by_tag.items() if categories}


def granted_readers(grants: Grants) -> list[int] | None:
    return _granted_groups(grants, _MAY_READ)


def _granted_groups(grants: Grants, permissions: Collection[str]) -> list[int] | None:
    groups = {group for group, permission in grants if permission in permissions}
    return None if EVERYONE in groups else sorted(groups)
