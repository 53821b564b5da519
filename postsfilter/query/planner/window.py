"""The rule `window`: walk a bounded stretch of the order. Where matches are common, that is all it takes."""

from dataclasses import replace
from functools import cache

from django.db.models import Q

from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.expressions import RowComparison, in_ids
from postsfilter.extensions.orders import Order
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.ranges import Position
from postsfilter.query.planner.reading import check, first_of
from postsfilter.query.planner.search import Search

# The matches in a window, and the position at which it ends. The last window has none.
Window = tuple[list[Post], Position]

_TOPIC_KEYS = ("created_at", "id")


def in_window(search: Search, size: int) -> tuple[list[Post], Search | None]:
    """The matches among the next `size` posts and, unless they are the whole answer, what is left to search."""
    posts, edge = (_of_topics if search.order.is_by_topic else _of_posts)(search, size)
    search.note("window", f"found {len(posts):,} in the next {size:,} posts")
    if len(posts) == search.wanted or edge is None:
        return posts, None
    return posts, replace(search.following(posts), after=edge)


def _of_posts(search: Search, size: int) -> Window:
    edge = next(map(list, _positions(search.order).rows(search.stretch, limit=1, offset=size)), None)
    return check(search, replace(search, up_to=edge or search.up_to).stretch, is_walk=True), edge


def _of_topics(search: Search, size: int) -> Window:
    descending, count = search.order.descending, size // thresholds.POSTS_PER_TOPIC + 1
    reached = Q(RowComparison(_TOPIC_KEYS, "<=" if descending else ">=", search.after[:2])) if search.after else Q()
    rows = _topic_positions(descending).rows(reached, limit=count)
    has_long_topic = sum(replies for _, _, replies in rows) > size * 3
    posts = (first_of if has_long_topic else check)(search, in_ids("topic_id", (topic_id for _, topic_id, _ in rows)))
    return posts, [*rows[-1][:2], -MAX_INTEGER if descending else MAX_INTEGER] if len(rows) == count else None


@cache
def _positions(order: Order) -> CompiledStatement:
    return CompiledStatement(
        lambda: Post.objects.filter(deleted=False).order_by(*order.order_by).values_list(*order.keys)
    )


@cache
def _topic_positions(descending: bool) -> CompiledStatement:
    topics = Topic.objects.order_by(*("-" * descending + key for key in _TOPIC_KEYS))
    return CompiledStatement(lambda: topics.values_list(*_TOPIC_KEYS, "reply_count"))
