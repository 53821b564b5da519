"""For testing a plugin: factories, temporary registration, and a check of the laws that filters obey.

The factories skip permission checks, but keep counters and the text index true.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from postsfilter.content import markup
from postsfilter.content.validation import topic_slug
from postsfilter.db import counters
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.registry import Registry, registry
from postsfilter.language import Query, parse
from postsfilter.language.names import fold
from postsfilter.models import Category, Group, Member, Post, Tag, Topic, TopicTag
from postsfilter.permissions.guardian import BUILT_IN_ACTORS, Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.text import index

__all__ = [
    "assert_filter_obeys_laws",
    "make_category",
    "make_group",
    "make_member",
    "make_post",
    "make_tag",
    "make_topic",
    "temporary_registration",
]

_serial = count(1)


def make_member(username: str | None = None, **fields: Any) -> Member:
    return Member.objects.create(username=username or f"member{next(_serial)}", **fields)


def make_group(name: str | None = None, members: Iterable[Member] = (), **fields: Any) -> Group:
    group = Group.objects.create(name=name or f"group{next(_serial)}", **fields)
    group.members.set(members)
    return group


def make_category(name: str | None = None, **fields: Any) -> Category:
    name = name or f"category{next(_serial)}"
    return Category.objects.create(name=name, **{"slug": topic_slug(name), **fields})


def make_tag(name: str | None = None, **fields: Any) -> Tag:
    return Tag.objects.create(name=name or f"tag{next(_serial)}", **fields)


def make_topic(title: str = "A topic", tags: Iterable[Tag | str] = (), **fields: Any) -> Topic:
    """A topic with no post yet. A tag given by name is made if need be."""
    topic = Topic.objects.create(title=title, **{"slug": topic_slug(title), **fields})
    for tag in tags:
        topic.tags.add(tag if isinstance(tag, Tag) else Tag.objects.filter(key=fold(tag)).first() or make_tag(tag))
    return topic


def make_post(raw: str = "Some text", topic: Topic | None = None, **fields: Any) -> Post:
    """The next post of the topic, or the first of a new one."""
    topic = topic or make_topic()
    created_at = fields.setdefault("created_at", timezone.now())
    number = (topic.posts.aggregate(highest=Max("number"))["highest"] or 0) + 1
    defaults = {"number": number, "updated_at": created_at, "cooked": markup.cook(raw)}
    post = Post.objects.create(topic=topic, raw=raw, **defaults | fields)
    index.refresh([post.pk])
    counters.refresh([topic.pk])
    return post


def temporary_registration() -> AbstractContextManager[Registry]:
    """The registry, which forgets on leaving the `with` block whatever was added inside."""
    return registry.temporarily()


def assert_filter_obeys_laws(query: str | Query, guardians: Iterable[Guardian] | None = None) -> None:
    """Check a term against the posts in the database, for every member and built-in actor by default.

    It must combine under AND, OR and NOT as a set does, match only visible posts, and give the same
    answer whether or not the posts, tags and groups that the actor cannot see exist.
    """
    tested = parse(query) if isinstance(query, str) else query
    if guardians is None:
        guardians = [*map(Guardian.for_username, BUILT_IN_ACTORS), *map(Guardian, Member.objects.all())]
    allowed = [guardian for guardian in guardians if not PostsFilter(tested, guardian).errors]
    _require(bool(allowed), f"No actor may run the query: {list(map(str, PostsFilter(tested).errors))}")
    splits = [_check_laws(tested, guardian) for guardian in allowed]
    _require(any(splits), f"{tested} proves nothing here: make one post that matches, and one that does not.")


def _check_laws(tested: Query, guardian: Guardian) -> bool:
    """Returns whether the query told some visible posts from others."""
    now = timezone.now()

    def ids(query: Query) -> set[int]:
        found = [post.pk for post in PostsFilter(query, guardian, now=now).search()]
        _require(len(found) == len(set(found)), f"{query} repeats a post for {guardian}.")
        return set(found)

    visible, matched = set(guardian.posts().values_list("id", flat=True)), ids(tested)
    _require(matched <= visible, f"{tested} shows {guardian} the hidden posts {sorted(matched - visible)}.")
    laws = [(~tested, visible - matched), (tested | ~tested, visible)]
    for other in map(parse, ("post_type:first", "post_type:reply")):
        others = ids(other)
        laws += [(tested & other, matched & others), (tested | other, matched | others)]
        laws += [(~(tested | other), visible - matched - others)]
    for query, expected in laws:
        _require(ids(query) == expected, f"For {guardian}, {query} should match the posts {sorted(expected)}.")

    with transaction.atomic(forum_connection().alias):
        Post.objects.exclude(pk__in=visible).delete()
        hidden_tags = Tag.objects.exclude(pk__in=guardian.tags())
        TopicTag.objects.filter(tag__in=hidden_tags).delete()
        for hidden in (hidden_tags, Group.objects.exclude(pk__in=guardian.groups())):
            hidden.update(name="", key="")
        without_hidden = ids(tested)
        transaction.set_rollback(True, forum_connection().alias)
    _require(
        without_hidden == matched,
        f"{tested} tells {guardian} about posts or names that they may not see. Read through context.guardian.",
    )
    return bool(matched) and matched != visible


def _require(holds: bool, message: str) -> None:
    # Not `assert`, which python -O would skip.
    if not holds:
        raise AssertionError(message)
