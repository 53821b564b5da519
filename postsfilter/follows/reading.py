"""A follow's secret links, and the posts that its follower may see now."""

from typing import Literal

from django.core import signing

from postsfilter.content.links import reverse_path
from postsfilter.errors import NotFound
from postsfilter.models import Follow
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.saved_filters.queries import saved_query

# Each is the name of a route. A key opens only its own, so a forwarded e-mail gives nobody a feed.
Purpose = Literal["feed", "unsubscribe"]


def secret_path(follow: Follow, purpose: Purpose) -> str:
    return reverse_path(f"postsfilter:{purpose}", _signer(purpose).sign(follow.uid.hex))


def find_follow(key: str, purpose: Purpose) -> Follow | None:
    """Return None if the follow has ended, and raise NotFound for a key that was never valid."""
    try:
        uid = _signer(purpose).unsign(key)
    except signing.BadSignature:
        raise NotFound("This address is not valid. Check that it was copied whole.") from None
    return Follow.objects.select_related("user", "saved_filter").filter(uid=uid).first()


def followed_posts(follow: Follow) -> PostsFilter:
    """Raises NotFound if the login is disabled or the filter is no longer shared, and InvalidFilter if it is broken."""
    guardian = Guardian(follow.user).snapshot()
    if not guardian.is_logged_in:
        raise guardian.not_found("saved filter", follow.saved_filter_id)
    saved = guardian.get(guardian.saved_filters(), follow.saved_filter_id)
    posts_filter = PostsFilter(saved_query(saved, guardian), guardian)
    posts_filter.raise_for_errors()
    return posts_filter


def _signer(purpose: Purpose) -> signing.Signer:
    return signing.Signer(sep=".", salt=f"postsfilter.follows.{purpose}")
