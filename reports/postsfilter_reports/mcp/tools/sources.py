"""What a tool's answer has read, for the audience check."""

from collections.abc import Iterator

from postsfilter.db import in_ids
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts


def sources_of_posts(posts: list[Post], guardian: Guardian) -> Iterator[audience.Source]:
    for post in posts:
        yield from audience.sources_of_post(post)
    yield from audience.sources_of_tags(guardian, {post.topic_id for post in posts})


def sources_of_page(posts_filter: PostsFilter, posts: list[Post]) -> Iterator[audience.Source]:
    yield from posts_filter.resolution.dependencies
    yield from sources_of_posts(posts, posts_filter.guardian)
    yield from sources_of_other_posts(posts_filter, {post.topic_id for post in posts})


def sources_of_topics(posts_filter: PostsFilter, first_matches: list[Post]) -> Iterator[audience.Source]:
    """A topic's number of matches reveals something about each of them."""
    yield from sources_of_page(posts_filter, first_matches)
    in_topics = in_ids("topic_id", {post.topic_id for post in first_matches})
    yield from audience.sources_of_posts(posts_filter.without_limit().search().filter(in_topics))


def sources_of_total(posts_filter: PostsFilter) -> Iterator[audience.Source]:
    """A total reveals something about every post that it counts, so all of them count as read."""
    yield from posts_filter.resolution.dependencies
    if audience.get_restrictions(audience.readable_sources(posts_filter.guardian)):
        yield from audience.sources_of_posts(posts_filter.search())
        yield from sources_of_other_posts(posts_filter)
