"""Tags and tag groups."""

from tests.discourse.server.schema import MESSAGE
from tests.discourse.server.store import sql_list
from tests.discourse.server.text import slugify


def _slug(tag):
    return slugify(tag["name"]) or f"{tag['id']}-tag"


def reference(guardian, tag):
    return {"id": tag["id"], "name": tag["name"], "slug": _slug(tag)} if guardian.dialect.tag_objects else tag["name"]


def of_topic(guardian, topic):
    """Return the fields that a topic has for its tags."""
    if not guardian.settings["tagging_enabled"] or (topic["archetype"] == MESSAGE and not guardian.can_tag_messages):
        return {}
    tags = [tag for tag in guardian.forum.tags_of(topic["id"]) if tag["id"] not in guardian.hidden_tags]
    return {"tags": [reference(guardian, tag) for tag in tags], "tags_descriptions": {}}


def _count_uses(guardian, tag):
    """Return the numbers of topics and of messages that have the tag."""
    open_ids = sql_list(pk for pk, row in guardian.categories.items() if not row["read_restricted"])
    is_counted = "true" if guardian.is_staff else f"(category_id IS NULL OR category_id IN {open_ids})"
    statement = f"""
        SELECT count(*) FILTER (WHERE archetype <> ?1 AND {is_counted}), count(*) FILTER (WHERE archetype = ?1)
        FROM topic_tags JOIN topics ON topics.id = topic_id WHERE tag_id = ?2 AND deleted_at IS NULL
    """
    return guardian.forum.rows(statement, MESSAGE, tag["id"])[0]


def counted(guardian, tags, only_used=False):
    entries = []
    for tag in (tag for tag in tags if tag["id"] not in guardian.hidden_tags):
        topics, messages = _count_uses(guardian, tag)
        if not topics and (only_used or (messages and not guardian.can_tag_messages)):
            continue
        target = guardian.forum.find("tags", id=tag["target_tag_id"])
        entry = {"id": tag["name"], "text": tag["name"], "name": tag["name"], "description": None, "count": topics}
        entry |= {"pm_only": bool(messages and not topics), "target_tag": target and target["name"]}
        if guardian.dialect.numeric_tag_ids:
            entry |= {"id": tag["id"], "slug": _slug(tag)}
        entries.append(entry | ({"pm_count": messages} if guardian.can_tag_messages else {}))
    return entries


def single(guardian, tag):
    data = {"id": tag["id"], "name": tag["name"], "topic_count": _count_uses(guardian, tag)[0]}
    return data | {"staff": False, "description": None} | ({"slug": _slug(tag)} if guardian.dialect.tag_objects else {})


def in_tag_group(forum, tag_group_id):
    statement = "SELECT tags.* FROM tags JOIN tag_group_memberships ON tag_id = tags.id WHERE tag_group_id = ?"
    return forum.rows(f"{statement} AND target_tag_id IS NULL ORDER BY name", tag_group_id)


def in_category(forum, category_id):
    statement = "SELECT tags.* FROM tags JOIN category_tags ON tag_id = tags.id WHERE category_id = ?"
    return forum.rows(f"{statement} AND target_tag_id IS NULL ORDER BY name", category_id)


def tag_group(guardian, row):
    forum, dialect = guardian.forum, guardian.dialect
    permissions = {}
    for grant in forum.where("tag_group_permissions", tag_group_id=row["id"]):
        if dialect.tag_permissions_by_id:
            permissions[str(grant["group_id"])] = grant["permission_type"]
        elif group := forum.find("groups", id=grant["group_id"]):
            permissions[group["name"]] = grant["permission_type"]
    tags = [reference(guardian, tag) for tag in in_tag_group(forum, row["id"])]
    members = {"tags": tags, "parent_tag": []} if dialect.tag_objects else {"tag_names": tags, "parent_tag_name": []}
    return {"id": row["id"], "name": row["name"], **members, "one_per_topic": False, "permissions": permissions}
