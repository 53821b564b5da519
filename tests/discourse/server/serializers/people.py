"""Users and groups."""

from tests.discourse.server.serializers.constants import constants
from tests.discourse.server.text import iso

_GROUP = constants(
    null="""title grant_trust_level incoming_email flair_url flair_bg_color flair_color bio_raw bio_cooked bio_excerpt
        full_name membership_request_template""",
    false="primary_group has_messages public_admission public_exit allow_membership_requests publish_read_state",
    zero="mentionable_level messageable_level",
) | {"default_notification_level": 3}
_LISTED_USER = constants(
    null="last_seen_at last_emailed_at last_seen_age last_emailed_age manual_locked_trust_level title",
    zero="created_at_age time_read days_visited posts_read_count topics_entered post_count",
)
_DETAILED_USER = constants(
    null="""full_suspend_reason primary_group_id reset_bounce_score_after single_sign_on_record approved_by
        suspended_by silenced_by""",
    false="""can_send_activation_email can_activate can_deactivate can_grant_admin can_revoke_admin
        can_grant_moderation can_revoke_moderation can_impersonate can_delete_all_posts can_be_anonymized
        can_be_merged can_disable_second_factor can_delete_sso_record""",
    true="can_view_action_logs include_ip",
    zero="""like_count like_given_count topic_count flags_given_count flags_received_count private_topics_count
        badge_count warnings_received_count bounce_score api_key_count""",
) | {"ip_address": "192.0.2.7", "registration_ip_address": "192.0.2.7", "external_ids": {}}


def avatar(guardian, user):
    return f"{guardian.prefix}/letter_avatar_proxy/v4/letter/{user['username_lower'][0]}/8c91f0/{{size}}.png"


def basic_user(guardian, user):
    if user is None:
        return None
    return {name: user[name] for name in ("id", "username", "name")} | {"avatar_template": avatar(guardian, user)}


def email(guardian, user):
    return guardian.forum.find("user_emails", user_id=user["id"], primary=True)["email"]


def groups_of(guardian, user):
    statement = "SELECT groups.* FROM groups JOIN group_users ON group_id = groups.id WHERE user_id = ? ORDER BY 1"
    return guardian.forum.rows(statement, user["id"])


def listed_user(guardian, user, show_email=False, show_suspension=True):
    data = basic_user(guardian, user) | _LISTED_USER | {"created_at": iso(user["created_at"])}
    data |= {name: user[name] for name in ("active", "admin", "moderator", "staged", "trust_level")}
    if show_email or user["staged"] or user["id"] == guardian.user_id:
        data |= {"email": email(guardian, user), "secondary_emails": []}
    if show_suspension and guardian.is_suspended(user):
        data |= {"suspended_at": iso(user["suspended_at"]), "suspended_till": iso(user["suspended_till"])}
    return data


def detailed_user(guardian, user):
    groups = [group(guardian, row) for row in groups_of(guardian, user) if guardian.can_see_group(row)]
    return listed_user(guardian, user) | _DETAILED_USER | {"groups": groups}


def webhook_user(guardian, user):
    data = detailed_user(guardian, user) | {"email": email(guardian, user), "secondary_emails": []}
    return {name: value for name, value in data.items() if name not in _DETAILED_USER and name != "active"}


def group(guardian, row):
    data = _GROUP | {name: row[name] for name in ("id", "automatic", "name", "visibility_level")}
    data["members_visibility_level"] = row["members_visibility_level"]
    data["can_see_members"] = guardian.can_see_group(row, "members_visibility_level")
    data["can_admin_group"] = guardian.is_admin
    if row["automatic"]:
        data["display_name"] = row["name"]
    if data["can_see_members"]:
        statement = "SELECT count(*) FROM group_users WHERE group_id = ? AND user_id > 0"
        data["user_count"] = guardian.forum.value(statement, row["id"])
    return data


def member(guardian, user):
    added_at = iso(user["added_at"])
    times = {"added_at": added_at, "last_posted_at": added_at, "last_seen_at": added_at}
    return basic_user(guardian, user) | times | {"title": None, "timezone": "UTC"}


def membership(row):
    data = {name: row[name] for name in ("id", "group_id", "user_id", "owner")}
    return data | {"notification_level": 3, "created_at": iso(row["created_at"])}
