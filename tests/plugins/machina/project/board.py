"""Filling a machina forum, and asking machina and PostsFilter what a user sees of it."""

from django.contrib.auth.models import AnonymousUser, Group, User
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
from machina.apps.forum_permission.handler import PermissionHandler
from machina.apps.forum_permission.models import ForumPermission, GroupForumPermission, UserForumPermission

from postsfilter import Guardian, PostsFilter

READ = "can_read_forum"
ANONYMOUS, AUTHENTICATED = {"anonymous_user": True}, {"authenticated_user": True}


def add_forum(name, parent=None, type=Forum.FORUM_POST):
    return Forum.objects.create(name=name, parent=parent, type=type)


def add_topic(forum, poster=None, content="Hello", **fields):
    """Start a topic, and return its first post."""
    topic = Topic.objects.create(
        forum=forum, poster=poster, subject="A topic", type=Topic.TOPIC_POST, status=Topic.TOPIC_UNLOCKED
    )
    return add_post(topic, poster, content, **fields)


def add_post(topic, poster=None, content="A reply", **fields):
    return Post.objects.create(topic=topic, poster=poster, subject=topic.subject, content=content, **fields)


def build_permission(holder, forum=None, has_perm=True, codename=READ):
    """`holder` is a user, a group, or the columns that name one. Without a forum, the permission is global."""
    fields = {"permission": ForumPermission.objects.get(codename=codename), "forum": forum, "has_perm": has_perm}
    if isinstance(holder, Group):
        return GroupForumPermission(group=holder, **fields)
    return UserForumPermission(**({"user": holder} if isinstance(holder, User) else holder), **fields)


def grant(holder, forum=None, codename=READ, has_perm=True):
    permission = build_permission(holder, forum, has_perm, codename)
    permission.save()
    return permission


def deny(holder, forum=None, codename=READ):
    return grant(holder, forum, codename, has_perm=False)


def shown(user=None, query=""):
    """The ids of the posts that PostsFilter shows."""
    posts_filter = PostsFilter(query, Guardian(user))
    posts_filter.raise_for_errors()
    return {post.pk for post in posts_filter.search()}


def allowed(user):
    """The ids of the approved posts in the forums that machina lets the user read, along with all their ancestors."""
    # Django ends the session of an inactive user, so machina meets them as a visitor.
    user = user if user.is_active else AnonymousUser()
    handler, readable = PermissionHandler(), {None}
    for forum in Forum.objects.order_by("level"):
        if forum.parent_id in readable and handler.can_read_forum(forum, user):
            readable.add(forum.pk)
    posts = Post.approved_objects.filter(topic__approved=True, topic__forum__in=readable - {None})
    return set(posts.values_list("pk", flat=True))
