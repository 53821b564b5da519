"""The rule `window`: walk a bounded stretch of the order. Where matches are common, that is all it takes."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from postsfilter.models import Post, Topic
from postsfilter.planner import thresholds
from postsfilter.planner.search import Search


def in_window(search: Search, size: int) -> tuple[list[Post], bool]:
    """The matches among the next `size` posts, and whether they are the whole answer."""
    order = search.order
    stretch = search.stretch & search.column_test(order.keys[0])
    edge = _topic_edge(search, size) if order.is_by_topic else _edge(search, stretch, size)
    posts = search.check(stretch & order.up_to(edge) if edge else stretch, search.wanted, is_walk=True)
    search.note("window", f"found {len(posts):,} in the next {size:,} posts")
    return posts, len(posts) == search.wanted or edge is None


def _edge(search: Search, stretch: Q, size: int) -> Sequence[Any] | None:
    positions = Post.objects.filter(stretch, deleted=False).order_by(*search.order.order_by)
    return next(iter(positions.values_list(*search.order.keys)[size : size + 1]), None)


def _topic_edge(search: Search, size: int) -> Sequence[Any] | None:
    descending, size = search.order.descending, size // thresholds.POSTS_PER_TOPIC
    topics = Topic.objects.order_by("-" * descending + "created_at")
    if search.after:
        topics = topics.filter(Q((f"created_at__{'lte' if descending else 'gte'}", search.after[0])))
    return next(iter(topics.values_list("created_at")[size : size + 1]), None)
