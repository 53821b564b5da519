"""Categories."""

from tests.discourse.server.schema import EVERYONE, FULL
from tests.discourse.server.serializers import tags
from tests.discourse.server.serializers.constants import constants

_BASIC = constants(
    null="""emoji icon description description_text description_excerpt topic_template topic_title_placeholder
        sort_order sort_ascending default_view uploaded_logo uploaded_logo_dark uploaded_background
        uploaded_background_dark""",
    false="show_subcategory_list navigate_to_first_post_after_read",
    zero="minimum_required_tags",
) | {
    "color": "0088CC",
    "text_color": "FFFFFF",
    "style_type": "square",
    "num_featured_topics": 3,
    "subcategory_list_style": "rows_with_featured_topics",
    "default_top_period": "all",
    "default_list_filter": "all",
}
_IN_SITE = constants(null="read_only_banner", false="allow_global_tags", empty="required_tag_groups")
_LISTED = constants(zero="topics_day topics_week topics_month topics_year")
_FULL = constants(
    null="auto_close_hours default_slow_mode_seconds email_in",
    false="""auto_close_based_on_last_post allow_unlimited_owner_edits_on_first_post email_in_allow_strangers
        mailinglist_mirror all_topics_wiki can_delete""",
    true="allow_badges topic_featured_link_allowed",
    zero="search_priority",
    empty="topic_posting_review_group_ids reply_posting_review_group_ids",
) | {"custom_fields": {}}


def children(guardian, parent_id):
    return [row for row in guardian.readable_categories.values() if row["parent_category_id"] == parent_id]


def slug_path(guardian, row):
    parent = guardian.categories.get(row["parent_category_id"])
    return [*(slug_path(guardian, parent) if parent else ()), row["slug"] or f"{row['id']}-category"]


def basic(guardian, row):
    statement = """
        SELECT count(*), coalesce(sum(posts_count), 0) FROM topics
        WHERE category_id = ? AND visible AND deleted_at IS NULL AND id IS NOT ?
    """
    topic_count, post_count = guardian.forum.rows(statement, row["id"], row["topic_id"])[0]
    subcategories = children(guardian, row["id"])
    data = _BASIC | {name: row[name] for name in ("id", "name", "slug", "read_restricted")}
    data |= {
        "topic_count": topic_count,
        "post_count": post_count,
        "position": row["position"] or row["id"],
        "topic_url": row["topic_id"] and f"{guardian.prefix}/t/about/{row['topic_id']}",
        "permission": FULL if guardian.can_create_topic(row["id"]) else None,
        "notification_level": 0 if row["id"] in guardian.muted_categories else 1,
        "has_children": bool(subcategories),
        "subcategory_count": len(subcategories) or None,
    }
    if row["parent_category_id"] is not None:
        data["parent_category_id"] = row["parent_category_id"]
    return data | ({"can_edit": True} if guardian.is_admin else {})


def listed(guardian, row):
    data = basic(guardian, row) | _LISTED
    data |= {"subcategory_ids": [child["id"] for child in children(guardian, row["id"])]}
    if row["id"] == guardian.settings["uncategorized_category_id"]:
        data["is_uncategorized"] = True
    return data | {"topics_all_time": data["topic_count"]}


def _allowed_tags(guardian, row):
    if not guardian.settings["tagging_enabled"]:
        return {}
    statement = "SELECT name FROM tag_groups JOIN category_tag_groups ON tag_group_id = tag_groups.id"
    return {
        "allowed_tags": [tag["name"] for tag in tags.in_category(guardian.forum, row["id"])],
        "allowed_tag_groups": guardian.forum.column(f"{statement} WHERE category_id = ?", row["id"]),
    }


def in_site(guardian, row):
    data = basic(guardian, row) | _IN_SITE | {"can_edit": guardian.is_admin}
    return data | (_allowed_tags(guardian, row) if guardian.dialect.site_lists_allowed_tags else {})


def full(guardian, row):
    data = in_site(guardian, row) | _FULL
    if not guardian.is_admin:
        return data
    names = dict(map(tuple, guardian.forum.rows("SELECT id, name FROM groups")))
    rows = guardian.forum.where("category_groups", category_id=row["id"])
    grants = {grant["group_id"]: grant["permission_type"] for grant in rows if grant["group_id"] in names}
    if not grants and not row["read_restricted"]:
        grants = {EVERYONE: FULL}
    data["available_groups"] = sorted(name for group_id, name in names.items() if group_id not in grants)
    data["group_permissions"] = [
        {"permission_type": permission, "group_name": names[group_id]}
        | ({"group_id": group_id} if guardian.dialect.category_permissions_have_ids else {})
        for group_id, permission in grants.items()
    ]
    return data | _allowed_tags(guardian, row)
