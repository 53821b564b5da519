"""Topics, in lists and by themselves."""

import html

from tests.discourse.server.schema import MESSAGE
from tests.discourse.server.serializers import people, tags
from tests.discourse.server.serializers.constants import constants
from tests.discourse.server.text import iso

_SHARED = constants(null="image_url unpinned featured_link", false="has_summary", zero="reply_count")
_LIST_ITEM = constants(null="bookmarked liked", false="unseen")
_VIEW = constants(
    null="word_count pinned_until draft deleted_by topic_timer thumbnails slow_mode_enabled_until",
    false="bookmarked show_read_indicator",
    zero="slow_mode_seconds draft_sequence message_bus_last_id",
    empty="actions_summary bookmarks",
) | {"participant_count": 1}
_STAFF_DETAILS = constants(
    true="""can_edit can_move_posts can_delete can_remove_allowed_users can_reply_as_new_topic can_convert_topic
        can_review_topic can_close_topic can_archive_topic can_split_merge_topic can_edit_staff_notes
        can_toggle_topic_visibility can_pin_unpin_topic can_moderate_category"""
)
_COPIED = ("views", "like_count", "visible", "closed", "archived", "archetype", "category_id", "pinned_globally")


def basic(topic):
    data = {name: topic[name] for name in ("id", "title", "slug", "posts_count")}
    return data | {"fancy_title": html.escape(topic["title"])}


def _shared(guardian, topic):
    data = basic(topic) | _SHARED | {name: topic[name] for name in _COPIED} | tags.of_topic(guardian, topic)
    times = {name: iso(topic[name]) for name in ("created_at", "last_posted_at")}
    return data | times | {"pinned": bool(topic["pinned_at"])}


def _assignee(guardian, assignment, with_id):
    if assignment["assigned_to_type"] == "User":
        data = people.basic_user(guardian, guardian.find_user(assignment["assigned_to_id"]))
    else:
        group = guardian.forum.find("groups", id=assignment["assigned_to_id"])
        data = group and {"id": group["id"], "name": group["name"]}
    return data and {name: value for name, value in data.items() if with_id or name != "id"}


def _assignments(guardian, topic, with_ids):
    if not (guardian.has_plugin("assign") and (guardian.can_assign or guardian.settings["assigns_public"])):
        return {}
    data = {}
    for row in guardian.forum.where("assignments", topic_id=topic["id"], active=True):
        if row["target_type"] == "Topic":
            data[f"assigned_to_{row['assigned_to_type'].lower()}"] = _assignee(guardian, row, with_ids)
        elif post := guardian.forum.find("posts", id=row["target_id"]):
            entry = {"assigned_to": _assignee(guardian, row, with_id=False), "post_number": post["post_number"]}
            data.setdefault("indirectly_assigned_to", {})[str(post["id"])] = entry
    return {name: value for name, value in data.items() if value}


def list_item(guardian, topic):
    last_poster = guardian.find_user(topic["last_post_user_id"])
    posters = {topic["last_post_user_id"]: "Most Recent Poster", topic["user_id"]: "Original Poster"}
    data = _shared(guardian, topic) | _LIST_ITEM | _assignments(guardian, topic, with_ids=True)
    data |= {
        "highest_post_number": topic["highest_staff_post_number" if guardian.is_whisperer else "highest_post_number"],
        "bumped": topic["bumped_at"] > topic["created_at"],
        "bumped_at": iso(topic["bumped_at"]),
        "last_poster_username": last_poster and last_poster["username"],
        "posters": [
            {"extras": "latest" if user_id == topic["last_post_user_id"] else None, "description": description}
            | {"user_id": user_id, "primary_group_id": None}
            for user_id, description in reversed(posters.items())
            if guardian.find_user(user_id)
        ],
    }
    if guardian.has_plugin("solved"):
        data["has_accepted_answer"] = bool(guardian.forum.answers_of(topic["id"]))
        data["can_have_answer"] = guardian.settings["allow_solved_on_all_topics"]
    return data


def _solutions(guardian, topic):
    post_ids = guardian.forum.answers_of(topic["id"]) if guardian.has_plugin("solved") else ()
    answers = []
    for post in filter(None, (guardian.forum.find("posts", id=post_id) for post_id in post_ids)):
        author = guardian.find_user(post["user_id"])
        answers.append({"post_number": post["post_number"], "username": author and author["username"]})
    if not answers:
        return {}
    return {"accepted_answers": answers} if guardian.dialect.solved_answers_table else {"accepted_answer": answers[0]}


def _details(guardian, topic):
    data = {
        "notification_level": 1,
        "created_by": people.basic_user(guardian, guardian.find_user(topic["user_id"])),
        "last_poster": people.basic_user(guardian, guardian.find_user(topic["last_post_user_id"])),
    }
    if topic["archetype"] == MESSAGE:
        allowed = guardian.forum.where("topic_allowed_users", topic_id=topic["id"])
        data["allowed_users"] = [people.basic_user(guardian, guardian.find_user(row["user_id"])) for row in allowed]
    if guardian.user and guardian.can_reply(topic):
        data["can_create_post"] = True
    return data | (_STAFF_DETAILS | {"can_remove_self_id": guardian.user_id} if guardian.is_staff else {})


def view(guardian, topic):
    """All of /t/ID.json that does not depend on the stream of posts."""
    data = _shared(guardian, topic) | _VIEW | _assignments(guardian, topic, with_ids=False)
    data |= _solutions(guardian, topic) | {name: iso(topic[name]) for name in ("deleted_at", "pinned_at")}
    data |= {"user_id": topic["user_id"], "draft_key": f"topic_{topic['id']}", "details": _details(guardian, topic)}
    if topic["external_id"]:
        data["external_id"] = topic["external_id"]
    draft = guardian.forum.find("shared_drafts", topic_id=topic["id"])
    if draft and guardian.can_see_drafts and guardian.settings.drafts_category:
        data |= {"is_shared_draft": True, "destination_category_id": draft["category_id"]}
    return data


def in_webhook(guardian, topic):
    data = view(guardian, topic) | {"highest_post_number": topic["highest_staff_post_number"]}
    details = data.pop("details")
    return data | {name: details[name] for name in ("created_by", "last_poster")}
