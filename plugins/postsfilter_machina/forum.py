"""How machina's models map to members, groups, categories, topics and posts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.core import checks
from django.urls import reverse
from machina.conf import settings as machina_settings
from machina.core.db.models import get_model
from machina.core.loading import get_class

from postsfilter.models import ANONYMOUS_GROUP
from postsfilter.plugins import EVERYONE, Computed, FromModel, HostForum, PostLocation, to_markdown
from postsfilter_machina.permissions import find_unknown_rule
from postsfilter_machina.readers import LOGGED_IN_GROUP, Readers

# By label, because a project may replace any of machina's models with its own.
User: Any = get_user_model()
Forum = get_model("forum", "Forum")
Topic = get_model("forum_conversation", "Topic")
Post = get_model("forum_conversation", "Post")
UserForumPermission = get_model("forum_permission", "UserForumPermission")
GroupForumPermission = get_model("forum_permission", "GroupForumPermission")

# The columns are named because machina saves rows that have not changed, such as a forum at each of its posts.
_RIGHTS = {
    User: [],
    User.groups.through: None,
    Group: ["name"],
    UserForumPermission: ["permission", "forum", "has_perm", "user", "anonymous_user", "authenticated_user"],
    GroupForumPermission: ["permission", "forum", "has_perm", "group"],
}


def _get_username(user: Any) -> str:
    """Return the name that machina shows. The name that a user logs in with may be private, like an e-mail address."""
    name = get_class("forum_member.shortcuts", "get_forum_member_display_name")(user)
    return str(name or "").strip() or f"user{user.pk}"


def _get_markdown(post: Any) -> str:
    language = machina_settings.MARKUP_LANGUAGE
    is_markdown = language and "markdown" in language[0].lower()
    return str(post.content.raw) if is_markdown else to_markdown(post._content_rendered or "")


def _compute_groups() -> Iterator[dict[str, Any]]:
    members = defaultdict(list)
    for user_id, group_id in User._base_manager.filter(groups__isnull=False).values_list("pk", "groups"):
        members[group_id].append(user_id)
    # machina shows nobody the groups, or who is in them.
    for group_id, name in Group.objects.values_list("pk", "name"):
        yield {"id": group_id, "name": name, "members": members[group_id], "visibility": "admins"}
    for group_id, user_ids in Readers().computed_groups():
        yield {"id": group_id, "name": f"machina readers {group_id}", "members": user_ids, "visibility": "nobody"}


def _compute_categories() -> Iterator[dict[str, Any]]:
    readers = None if find_unknown_rule() else Readers()
    for category in Forum._base_manager.values("id", "name", "slug", "parent"):
        group_ids = readers.of_forum(category["id"]) if readers else []
        is_public = {ANONYMOUS_GROUP, LOGGED_IN_GROUP}.issubset(group_ids)
        yield {**category, "readers": EVERYONE if is_public else group_ids}


class MachinaForum(HostForum):
    name = machina_settings.FORUM_NAME
    logged_in_group = LOGGED_IN_GROUP

    members = FromModel(User, username=_get_username, admin="is_superuser")
    groups = Computed(_compute_groups, watch=_RIGHTS)
    categories = Computed(_compute_categories, watch={**_RIGHTS, Forum: ["name", "slug", "parent"]})
    topics = FromModel(
        Topic._default_manager.filter(approved=True),
        title="subject",
        slug="slug",
        category="forum",
        author="poster",
        created_at="created",
        closed=lambda topic: topic.is_locked,
        view_count="views_count",
    )
    posts = FromModel(
        Post._default_manager.filter(approved=True),
        topic="topic",
        author="poster",
        created_at="created",
        updated_at="updated",
        raw=_get_markdown,
        cooked="_content_rendered",
    )

    def post_url(self, post: PostLocation) -> str:
        # A name without letters or digits has an empty slug, which fits no URL. machina reads only the ids.
        forum = {"forum_slug": post.category_slug or "forum", "forum_pk": post.category_id}
        topic = {"slug": post.topic_slug or "topic", "pk": post.topic_id}
        # machina's own ?post=ID counts unapproved posts too, and so can open the wrong page.
        page = (post.number - 1) // machina_settings.TOPIC_POSTS_NUMBER_PER_PAGE + 1
        return f"{reverse('forum_conversation:topic', kwargs=forum | topic)}?page={page}#{post.id}"


def check_rule(**_: Any) -> list[checks.CheckMessage]:
    if reason := find_unknown_rule():
        message = f"Only superusers see machina's posts in PostsFilter, because {reason}."
        hint = "Remove postsfilter_machina from INSTALLED_APPS, and declare a HostForum with your own readers."
        return [checks.Warning(message, hint, id="postsfilter_machina.W001")]
    return []
