"""The rule `window`: walk a bounded stretch of the order. Where matches are common, that is all it takes."""

from dataclasses import replace
from functools import cache

from django.db.models import Q

from postsfilter.language.limits import MAX_INTEGER
from postsfilter.models import Post, Topic
from postsfilter.orders import Order
from postsfilter.planner import thresholds
from postsfilter.planner.ranges import Position
from postsfilter.planner.reading import check
from postsfilter.planner.search import Search
from postsfilter.sql import RowComparison, among
from postsfilter.statements import Template

# The posts of a window, and the position at which it ends. The last window has none.
Window = tuple[Q, Position]

_TOPIC_KEYS = ("created_at", "id")


def in_window(search: Search, size: int) -> tuple[list[Post], Search | None]:
    """The matches among the next `size` posts and, unless they are the whole answer, what is left to search."""
    window, edge = (_of_topics if search.order.is_by_topic else _of_posts)(search, size)
    posts = check(search, window, search.wanted, is_walk=not search.order.is_by_topic)
    search.note("window", f"found {len(posts):,} in the next {size:,} posts")
    if len(posts) == search.wanted or edge is None:
        return posts, None
    return posts, replace(search, after=edge, wanted=search.wanted - len(posts))


def _of_posts(search: Search, size: int) -> Window:
    order = search.order
    window = search.stretch
    for edge in _positions(order).rows(window, limit=1, offset=size):
        return window & order.up_to(edge), list(edge)
    return window, None


def _of_topics(search: Search, size: int) -> Window:
    descending, size = search.order.descending, size // thresholds.POSTS_PER_TOPIC + 1
    reached = Q(RowComparison(_TOPIC_KEYS, "<=" if descending else ">=", search.after[:2])) if search.after else Q()
    rows = _positions(search.order).rows(reached, limit=size)
    window = among("topic_id", (topic_id for _, topic_id in rows))
    return window, [*rows[-1], -MAX_INTEGER if descending else MAX_INTEGER] if len(rows) == size else None


@cache
def _positions(order: Order) -> Template:
    rows, keys = (
        (Topic.objects.all(), _TOPIC_KEYS) if order.is_by_topic else (Post.objects.filter(deleted=False), order.keys)
    )
    return Template(lambda: rows.order_by(*("-" * order.descending + key for key in keys)).values_list(*keys))
