"""`MatchingTopics`: a filter's results as topics, each in the place of its first match."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from django.db.models import Q
from django.utils.timezone import now as current_time

from postsfilter.db.batches import BATCH_SIZE, batched
from postsfilter.db.expressions import in_ids, row_by_row
from postsfilter.language import MAX_INTEGER, InvalidFilter, Problem
from postsfilter.models import Post
from postsfilter.query.cursors import Cursor
from postsfilter.query.planner.topic_counts import count_by_topic, count_topics
from postsfilter.query.posts_filter import MAX_PAGE_SIZE, PostsFilter

# Posts are read in batches, which start at this many for each topic that is wanted, and grow by this factor.
_GROWTH = 3
_MAX_BATCH_POSTS = 2_000


@dataclass(frozen=True)
class TopicMatch:
    # The topic's first match in the query's order. `post.topic` is loaded.
    post: Post
    match_count: int


@dataclass(frozen=True)
class TopicPage:
    topics: list[TopicMatch]
    next_cursor: str | None


@dataclass(frozen=True)
class _Resumption:
    """Where the previous page ended, and when the first was read."""

    position: list[Any]
    # For `order:relevance`, what the first page's scores were based on.
    basis: list[Any] | None
    started_at: datetime


class MatchingTopics:
    """The topics in which a filter matches a post. The filter's limit, offset and `max_results:` count topics.

    A cursor holds only the position of the last topic's first match. A topic was on an earlier page if it has a match
    at that position or before it.
    """

    def __init__(self, posts_filter: PostsFilter) -> None:
        self.posts_filter = posts_filter

    def count(self) -> int:
        self.posts_filter.raise_for_errors()
        count = max(count_topics(self.posts_filter.start_plan()) - self.posts_filter.offset, 0)
        return min(count, self._limit)

    def page(self, size: int = 50, cursor: str | None = None) -> TopicPage:
        """A page of topics. A post written after the first page moves no topic, so none is repeated or skipped."""
        self._validate(size)
        salt = f"topics:{self.posts_filter.query}"
        now, started_at, returned, resumption = self.posts_filter.now, current_time(), 0, None
        if cursor:
            previous = Cursor.unsign(str(cursor), salt)
            now, returned, (*position, started_at) = previous.now, previous.posts_returned, previous.position
            resumption = _Resumption(position, previous.basis, started_at)
        matches = self.posts_filter.without_limit(now)
        offset = 0 if cursor else self.posts_filter.offset
        # Fetching one extra topic tells whether there is a next page.
        wanted = min(size + 1, max(self._limit - returned, 0))
        first_matches = _first_matches(matches, wanted, resumption)
        posts = list(islice(islice(first_matches, offset, None), wanted))
        self.posts_filter.keep_work_of(matches)
        topics = _complete(matches, posts[:size])
        if len(posts) <= size:
            return TopicPage(topics, None)
        if matches.resolution.order.is_ranked:
            ranker = matches.ranker(resumption.basis if resumption else None)
            position, basis = ranker.position(posts[size - 1]), ranker.basis.as_list()
        else:
            position, basis = matches.resolution.order.position(posts[size - 1]), None
        return TopicPage(topics, Cursor([*position, started_at], returned + size, now, basis).sign(salt))

    def pages(self, size: int = BATCH_SIZE) -> Iterator[list[TopicMatch]]:
        """Yield every topic, a page at a time. Only the ids of earlier topics stay in memory."""
        self._validate(size)
        matches = self.posts_filter.without_limit()
        first_matches = _first_matches(matches, min(size, self._limit))
        for posts in batched(islice(islice(first_matches, self.posts_filter.offset, None), self._limit), size):
            self.posts_filter.keep_work_of(matches)
            yield _complete(matches, posts)

    @property
    def _limit(self) -> int:
        return MAX_INTEGER if self.posts_filter.limit is None else self.posts_filter.limit

    def _validate(self, size: int) -> None:
        self.posts_filter.raise_for_errors()
        if not isinstance(size, int) or not 1 <= size <= MAX_PAGE_SIZE:
            raise InvalidFilter([Problem(f"A page holds from 1 to {MAX_PAGE_SIZE:,} topics.", f"size={size}")])


def _first_matches(matches: PostsFilter, wanted: int, resumption: _Resumption | None = None) -> Iterator[Post]:
    """Yield each topic's first match, in order and without its body. `wanted` only sizes the batches."""
    cursor = None
    if resumption:
        cursor = Cursor(resumption.position, 0, matches.now, resumption.basis).sign(str(matches.query))
    size = wanted
    seen: set[int] = set()
    while True:
        size = min(size * _GROWTH, _MAX_BATCH_POSTS)
        page = matches.page(size, cursor, with_bodies=False)
        read_at = current_time()
        firsts = []
        for post in page.posts:
            if post.topic_id not in seen and not (resumption and resumption.started_at < post.created_at <= read_at):
                seen.add(post.topic_id)
                firsts.append(post)
        for posts in batched(firsts, max(wanted, len(seen) // _GROWTH)):
            yield from _drop_listed(matches, posts, resumption) if resumption else posts
        if not (cursor := page.next_cursor):
            return


def _drop_listed(matches: PostsFilter, posts: list[Post], resumption: _Resumption) -> list[Post]:
    """Leave out the posts whose topics were on earlier pages."""
    is_new = Q(created_at__gt=resumption.started_at, created_at__lte=current_time())
    candidates = in_ids("topic_id", {post.topic_id for post in posts}) & row_by_row(~is_new)
    if resumption.basis:
        is_earlier = row_by_row(matches.ranker(resumption.basis).up_to(resumption.position))
        listed = count_by_topic(matches.start_plan(), candidates & is_earlier)
    else:
        listed = count_by_topic(replace(matches.start_plan(), up_to=resumption.position), candidates)
    return [post for post in posts if post.topic_id not in listed]


def _complete(matches: PostsFilter, posts: list[Post]) -> list[TopicMatch]:
    """Load the posts' bodies, and count their topics' matches. A post that has just been deleted is left out."""
    counts = count_by_topic(matches.start_plan(), in_ids("topic_id", {post.topic_id for post in posts}))
    rows = matches.guardian.posts().filter(in_ids("id", {post.pk for post in posts}))
    bodies = {post_id: body for post_id, *body in rows.values_list("id", "raw", "cooked")}
    posts = [post for post in posts if post.pk in bodies]
    for post in posts:
        post.raw, post.cooked = bodies[post.pk]
    return [TopicMatch(post, max(counts[post.topic_id], 1)) for post in posts]
