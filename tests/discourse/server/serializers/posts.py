"""Posts."""

import html

from tests.discourse.server.serializers import people
from tests.discourse.server.serializers.constants import constants
from tests.discourse.server.text import iso

_LIKE = 2
_HIDDEN_NOTICE = "<p>This post is hidden for now, after flags from the community.</p>"
_POST = constants(
    null="primary_group_name flair_name flair_url flair_bg_color flair_color flair_group_id user_title edit_reason",
    false="can_wiki bookmarked wiki",
    true="can_view_edit_history",
    zero="reply_count quote_count incoming_link_count reads readers_count",
    empty="badges_granted",
)
_FOR_STAFF = constants(null="reviewable_id", zero="reviewable_score_count reviewable_score_pending_count")


def _author(guardian, user):
    if user is None:
        return constants(
            null="name username avatar_template display_username trust_level", false="moderator admin staff"
        )
    data = {name: user[name] for name in ("name", "username", "moderator", "admin", "trust_level")}
    data |= {"avatar_template": people.avatar(guardian, user), "display_username": user["name"]}
    data["staff"] = bool(user["admin"] or user["moderator"])
    return data | ({"user_suspended": True} if guardian.is_suspended(user) else {})


def _actions(guardian, row):
    likes = {"id": _LIKE}
    if row["like_count"]:
        likes["count"] = row["like_count"]
    if guardian.user and not guardian.owns(row):
        likes["can_act"] = True
    flags = [{"id": flag, "can_act": True} for flag in (3, 4, 8, 7)] if guardian.user else []
    return [likes, *flags] if len(likes) > 1 else flags


def of_topic(guardian, rows, topic, with_raw=True):
    """Serialize posts of one topic."""
    answers = guardian.forum.answers_of(topic["id"]) if guardian.has_plugin("solved") else None
    can_edit_all = guardian.is_staff and guardian.can_see_topic(topic)
    return [_serialize(guardian, row, topic, with_raw, answers, can_edit_all) for row in rows]


def _serialize(guardian, row, topic, with_raw, answers, can_edit_all):
    is_own = guardian.owns(row)
    is_readable = not row["hidden"] or guardian.is_staff or is_own
    data = {
        "id": row["id"],
        **_author(guardian, guardian.find_user(row["user_id"])),
        "created_at": iso(row["created_at"]),
        "updated_at": iso(row["updated_at"]),
        "deleted_at": iso(row["deleted_at"]),
        "cooked": row["cooked"] if guardian.is_staff or not row["hidden"] else _HIDDEN_NOTICE,
        "post_number": row["post_number"],
        "post_type": row["post_type"],
        "posts_count": topic["posts_count"],
        "reply_to_post_number": row["reply_to_post_number"],
        "score": row["score"] or 0,
        "yours": is_own,
        "topic_id": topic["id"],
        "topic_slug": topic["slug"],
        "version": row["version"] if guardian.is_staff or not row["hidden"] else 1,
        "can_edit": can_edit_all or is_own,
        "can_delete": (can_edit_all or is_own) and row["post_number"] > 1 and not row["deleted_at"],
        "can_recover": can_edit_all and bool(row["deleted_at"]),
        "can_see_hidden_post": guardian.is_staff or is_own,
        "actions_summary": _actions(guardian, row),
        "user_id": row["user_id"],
        "hidden": row["hidden"],
        "user_deleted": row["user_deleted"],
        "post_url": f"{guardian.prefix}/t/{topic['slug']}/{topic['id']}/{row['post_number']}",
        **_POST,
        **(_FOR_STAFF if guardian.is_staff else {}),
    }
    if with_raw and is_readable:
        data["raw"] = row["raw"]
    if row["hidden"] and not guardian.is_staff:
        data["cooked_hidden"] = True
    if row["action_code"]:
        data["action_code"] = row["action_code"]
    if answers is not None:
        data |= {"accepted_answer": row["id"] in answers, "topic_accepted_answer": bool(answers)}
        data["can_accept_answer"] = row["post_number"] > 1 and (guardian.is_staff or guardian.owns(topic))
    return data


def single(guardian, row):
    return of_topic(guardian, [row], guardian.forum.get("topics", row["topic_id"]))[0]


def in_feed(guardian, row, topic):
    data = of_topic(guardian, [row], topic)[0] | {"excerpt": html.escape(row["raw"][:300]), "truncated": True}
    titles = {"topic_title": topic["title"], "topic_html_title": html.escape(topic["title"])}
    return data | titles | {"category_id": topic["category_id"]}


def in_webhook(guardian, row):
    topic = guardian.forum.get("topics", row["topic_id"])
    category = guardian.categories.get(topic["category_id"])
    data = of_topic(guardian, [row], topic)[0] | {
        "topic_title": topic["title"],
        "topic_archetype": topic["archetype"],
        "topic_posts_count": topic["posts_count"],
        "category_id": topic["category_id"],
        "category_slug": category["slug"] if category else "",
    }
    left_out = ("actions_summary", "yours", "can_edit", "can_delete", "can_recover", "can_wiki")
    return {name: value for name, value in data.items() if name not in left_out}
