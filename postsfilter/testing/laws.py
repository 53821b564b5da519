"""Checking that a filter combines as a set does, and reveals nothing hidden."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from postsfilter.db.connection import forum_connection
from postsfilter.language import Query, parse
from postsfilter.models import Group, Member, Post, Tag, TopicTag
from postsfilter.permissions.guardian import BUILT_IN_ACTORS, Guardian
from postsfilter.query.posts_filter import PostsFilter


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
    is_selective = [_check_laws(tested, guardian) for guardian in allowed]
    _require(any(is_selective), f"{tested} proves nothing here: make one post that matches, and one that does not.")


def _check_laws(tested: Query, guardian: Guardian) -> bool:
    """Returns whether the query matched some of the visible posts, but not all."""
    now = timezone.now()

    def ids(query: Query) -> set[int]:
        post_ids = [post.pk for post in PostsFilter(query, guardian, now=now).search()]
        _require(len(post_ids) == len(set(post_ids)), f"{query} repeats a post for {guardian}.")
        return set(post_ids)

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
