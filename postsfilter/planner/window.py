"""The rule `window`: walk a bounded stretch of the order. Where matches are common, that is all it takes."""

from dataclasses import replace

from django.db.models import Q

from postsfilter.language.limits import MAX_INTEGER
from postsfilter.models import Post, Topic
from postsfilter.planner import thresholds
from postsfilter.planner.ranges import Position
from postsfilter.planner.search import Search
from postsfilter.sql import RowComparison, among, row_by_row

# The posts of a window, and the position at which it ends. The last window has none.
Window = tuple[Q, Position]


def in_window(search: Search, size: int) -> tuple[list[Post], Search | None]:
    """The matches among the next `size` posts and, unless they are the whole answer, what is left to search."""
    window, edge = (_of_topics if search.order.is_by_topic else _of_posts)(search, size)
    posts = search.check(window, search.wanted, is_walk=True)
    search.note("window", f"found {len(posts):,} in the next {size:,} posts")
    if len(posts) == search.wanted or edge is None:
        return posts, None
    return posts, replace(search, after=edge, wanted=search.wanted - len(posts))


def _of_posts(search: Search, size: int) -> Window:
    order = search.order
    window = search.stretch
    positions = Post.objects.filter(window, deleted=False).order_by(*order.order_by).values_list(*order.keys)
    for edge in positions[size : size + 1]:
        return window & order.up_to(edge), list(edge)
    return window, None


def _of_topics(search: Search, size: int) -> Window:
    descending, size = search.order.descending, size // thresholds.POSTS_PER_TOPIC + 1
    keys = ("created_at", "id")
    topics = Topic.objects.order_by(*("-" * descending + key for key in keys))
    if search.after:
        topics = topics.filter(RowComparison(keys, "<=" if descending else ">=", search.after[:2]))
    rows = list(topics.values_list(*keys)[:size])
    window = among("topic_id", (topic_id for _, topic_id in rows)) & row_by_row(search.stretch)
    return window, [*rows[-1], -MAX_INTEGER if descending else MAX_INTEGER] if len(rows) == size else None
