"""Running other queries as the same actor, at the same time and in the same time zone."""

from postsfilter.language import Query
from postsfilter.query.posts_filter import PostsFilter


def related_filter(posts_filter: PostsFilter, query: str | Query | None) -> PostsFilter:
    """A filter over all that the actor may see."""
    return PostsFilter(query, posts_filter.guardian, now=posts_filter.now, timezone=posts_filter.timezone)


def with_query(posts_filter: PostsFilter, query: Query) -> PostsFilter:
    """A filter that also has the same scope, limit and offset. Raises InvalidFilter."""
    other = PostsFilter(
        query,
        posts_filter.guardian,
        scope=posts_filter.scope,
        limit=posts_filter.limit,
        offset=posts_filter.offset,
        now=posts_filter.now,
        timezone=posts_filter.timezone,
    )
    other.raise_for_errors()
    return other


def count_narrowed(posts_filter: PostsFilter, narrowing: Query) -> int:
    """How many of the matches `narrowing` also matches."""
    if posts_filter.limit is None and not posts_filter.offset:
        return with_query(posts_filter, posts_filter.query & narrowing).count()
    return related_filter(posts_filter, narrowing).search().filter(pk__in=posts_filter.search().values("pk")).count()
