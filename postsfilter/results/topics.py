"""Serialized topics and threads. A topic is described through one of its posts, which `serialize_posts` has allowed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from postsfilter.language import term
from postsfilter.models import Post, Topic
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.matching_topics import TopicMatch
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.excerpts import Excerpts
from postsfilter.results.serializer import format_time, serialize_posts

_FROM_POST = ("category_id", "category_name", "tags", "close_reason")
# These counters leave out whispers and hidden posts. The planner's columns do not, and must never be added.
_FROM_TOPIC = ("closed", "archived", "reply_count", "participant_count", "total_likes", "view_count")
# The keys of a serialized match, apart from `post`.
TOPIC_FIELDS = ("id", "title", "slug", "created_at", *_FROM_POST, *_FROM_TOPIC, "url", "match_count", "excerpt")


@dataclass(frozen=True)
class ThreadPage:
    topic: dict[str, Any]
    posts: list[Post]
    next_cursor: str | None


def serialize_topics(
    matches: Iterable[TopicMatch],
    posts_filter: PostsFilter,
    *,
    include_raw: bool = True,
    include_cooked: bool = True,
    default_base_url: str = "",
) -> list[dict[str, Any]]:
    """Return the filter's topics as JSON-ready dicts. The options are those of `serialize_posts`, for each `post`."""
    by_post_id = {match.post.pk: match for match in matches}
    rows = [match.post for match in by_post_id.values()]
    excerpts = Excerpts(posts_filter)
    topics = []
    for post in serialize_posts(
        rows, posts_filter.guardian, include_raw=include_raw, default_base_url=default_base_url
    ):
        match = by_post_id[post["id"]]
        excerpt = "".join(piece.text for piece in excerpts.of_text(post))
        if not include_cooked:
            del post["cooked"]
        details = {"match_count": match.match_count, "excerpt": excerpt, "post": post}
        topics.append(_describe_topic(match.post.topic, post) | details)
    return topics


def read_thread(
    guardian: Guardian, topic_id: int, size: int = 50, cursor: str | None = None, *, default_base_url: str = ""
) -> ThreadPage:
    """A page of a topic's posts, by number. A topic that is hidden, or has no visible post, raises `NotFound`."""
    guardian = guardian.snapshot()
    topic = guardian.get_topic(topic_id)
    thread = PostsFilter(term("topic", topic.pk) & term("order", "oldest_topic"), guardian)
    page = thread.page(size, cursor)
    first = thread.page(1).posts if cursor else page.posts[:1]
    serialized = serialize_posts(first, guardian, include_cooked=False, default_base_url=default_base_url)
    if not serialized:
        raise guardian.not_found("topic", topic_id)
    return ThreadPage(_describe_topic(topic, serialized[0]), page.posts, page.next_cursor)


def _describe_topic(topic: Topic, post: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": topic.pk,
        "title": post["topic_title"],
        "slug": post["topic_slug"],
        "created_at": format_time(topic.created_at),
        **{name: post[name] for name in _FROM_POST},
        **{name: getattr(topic, name) for name in _FROM_TOPIC},
        "url": post["url"],
    }
