"""The site, its settings and the present user."""

from tests.discourse.server import settings
from tests.discourse.server.serializers import categories, people
from tests.discourse.server.serializers.constants import constants
from tests.discourse.server.web import Response, route

_NOTIFICATION_TYPES = """
    mentioned replied quoted edited liked private_message invited_to_private_message invitee_accepted posted moved_post
    linked granted_badge invited_to_topic custom group_mentioned group_message_summary watching_first_post
    topic_reminder liked_consolidated post_approved code_review_commit_approved membership_request_accepted
    membership_request_consolidated bookmark_reminder reaction votes_released event_reminder event_invitation
    chat_mention chat_message chat_invitation chat_group_mention watching_category_or_tag linked_consolidated
"""
_SITE = constants(
    null="default_light_color_scheme default_dark_color_scheme watched_words_replace watched_words_link",
    false="full_name_required_for_signup full_name_visible_in_signup",
    true="email_configured",
    empty="""filters homepage_choices periods top_menu_items anonymous_top_menu_items post_action_types
        topic_flag_types top_tags topic_featured_link_allowed_category_ids user_themes user_color_schemes
        censored_regexp archetypes user_fields auth_providers""",
    blank="tags_filter_regexp",
) | {
    "default_archetype": "regular",
    "notification_types": {name: number for number, name in enumerate(_NOTIFICATION_TYPES.split(), start=1)},
    "post_types": {"regular": 1, "moderator_action": 2, "small_action": 3, "whisper": 4},
    "trust_levels": {"newuser": 0, "basic": 1, "member": 2, "regular": 3, "leader": 4},
    "user_field_max_length": 2048,
    "custom_emoji_translation": {},
}
_BASIC_INFO = constants(
    false="include_in_discourse_discover",
    blank="logo_url logo_small_url apple_touch_icon_url favicon_url mobile_logo_url description",
) | {"header_primary_color": "333333", "header_background_color": "ffffff", "locale": "en"}
_FLAIR = constants(null="flair_url flair_bg_color flair_color")
_SIDEBAR_CATEGORIES = 2


@route("GET /session/current", "session#current", "open")
def current_user(request):
    guardian, user = request.guardian, request.guardian.user
    if user is None:
        return Response(404)
    data = people.basic_user(guardian, user) | {name: user[name] for name in ("admin", "moderator", "trust_level")}
    data |= {
        "staff": guardian.is_staff,
        "whisperer": guardian.is_whisperer,
        "groups": [{"id": group["id"], "name": group["name"]} for group in people.groups_of(guardian, user)],
        "muted_category_ids": sorted(guardian.muted_categories),
    }
    return {"current_user": data | ({"can_assign": guardian.can_assign} if guardian.has_plugin("assign") else {})}


@route("GET /site", "site#site")
def site(request):
    guardian, groups = request.guardian, request.forum.where("groups")
    tagging = guardian.settings["tagging_enabled"]
    data = _SITE | {
        "groups": [
            {name: group[name] for name in ("id", "name", "automatic")} | _FLAIR
            for group in groups
            if guardian.can_see_group(group)
        ],
        "uncategorized_category_id": guardian.settings["uncategorized_category_id"],
        "can_create_tag": tagging and (guardian.is_staff or guardian.is_in("create_tag_allowed_groups")),
        "can_tag_topics": tagging and bool(guardian.user),
        "can_tag_pms": tagging and guardian.can_tag_messages,
    }
    # A readable subcategory of an unreadable category is left out, though its topics are listed.
    readable = guardian.readable_categories
    rows = [row for row in readable.values() if row["parent_category_id"] in (None, *readable)]
    if guardian.loads_categories_lazily:
        data["lazy_load_categories"] = True
        rows = categories.children(guardian, None)[:_SIDEBAR_CATEGORIES] if guardian.user else []
    if rows:
        data["categories"] = [categories.in_site(guardian, row) for row in rows]
    if guardian.is_whisperer:
        whisperers = guardian.settings.ids("whispers_allowed_groups")
        data["whispers_allowed_groups_names"] = [group["name"] for group in groups if group["id"] in whisperers]
    if guardian.can_see_drafts and guardian.settings.drafts_category:
        data["shared_drafts_category_id"] = guardian.settings.drafts_category
    return data


@route("GET /site/basic-info", "site#basic_info", "open")
def basic_info(request):
    return _BASIC_INFO | {name: request.guardian.settings[name] for name in ("title", "login_required")}


@route("GET /about", "about#index")
def about(request):
    guardian, forum = request.guardian, request.forum
    staff = forum.rows("SELECT * FROM users WHERE (admin OR moderator) AND id > 0")
    stats = {
        "topics_count": forum.value("SELECT count(*) FROM topics WHERE deleted_at IS NULL AND archetype = 'regular'"),
        "posts_count": forum.value("SELECT count(*) FROM posts WHERE deleted_at IS NULL"),
        "users_count": forum.value("SELECT count(*) FROM users WHERE id > 0"),
    }
    data = {"title": guardian.settings["title"], "description": "", "version": guardian.dialect.version}
    data |= {"locale": "en", "https": False, "contact_email": guardian.settings["contact_email"], "stats": stats}
    data |= {f"{role}_ids": [user["id"] for user in staff if user[role]] for role in ("admin", "moderator")}
    return {"users": [people.basic_user(guardian, user) for user in staff], "about": data}


def _installed_settings(guardian):
    plugins = (None, *guardian.dialect.plugins)
    return [name for name in settings.DEFAULTS if settings.PLUGIN_OF_SETTING.get(name) in plugins]


@route("GET /site/settings", "site#settings")
def client_settings(request):
    guardian = request.guardian
    return {name: guardian.settings[name] for name in _installed_settings(guardian) if name in settings.PUBLIC}


def _to_text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


@route("GET /admin/site_settings", "admin/site_settings#index", "admin")
def all_settings(request):
    guardian = request.guardian
    names = _installed_settings(guardian)
    if guardian.dialect.early_suppression:
        names.remove("suppress_secured_categories_from_admin")
    if guardian.dialect.filters_settings_by_name and request.params.get("names"):
        names = [name for name in names if name in request.params["names"]]
    entries = [
        {
            "setting": name,
            "value": _to_text(guardian.settings[name]),
            "default": _to_text(settings.DEFAULTS[name]),
            "type": {bool: "bool", int: "integer", str: "string"}[type(settings.DEFAULTS[name])],
            "secret": "secret" in name,
            "description": "",
        }
        for name in names
    ]
    return {"site_settings": entries}
