"""The rule `topics`: read the matching topics that could come first, and widen until no other could."""

from functools import cache

from django.db.models import F, Q
from django.db.models.functions import Greatest

from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import InOneCategory
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.reading import first_of, plain, topic_tests, with_spares
from postsfilter.query.planner.search import Search

_WIDENING = 8


def by_topics(search: Search) -> list[Post]:
    order, found = search.order, list[Post]()
    ahead, behind = ("gt", "lte") if order.descending else ("lt", "gte")
    # Where only topics are tested, nearly each gives a match.
    size = with_spares(search.wanted) * (1 if search.is_about_topics else _WIDENING)
    unread = Q()
    while True:
        # The last round may have listed a keyword's topics.
        rest = search.following(found).with_mentions()
        rows = _topics(order).rows(*topic_tests(rest), limit=size + 1)
        if unread and len(rows) * thresholds.POSTS_PER_TOPIC > thresholds.MANY and not rest.is_about_topics:
            return found + plain(rest)
        candidates = in_ids("topic_id", (topic_id for topic_id, _ in rows[:size])) & unread
        if len(rows) > size:
            # No post of a topic that was left out comes before this.
            edge = rows[size][1]
            candidates &= Q((f"{order.keys[0]}__{ahead}", edge))
            unread = Q((f"{order.keys[0]}__{behind}", edge))
        found += first_of(rest, candidates, are_in_topics=True)
        search.note("topics", f"found {len(found):,} in the first {size:,} topics by {order.topic_start}")
        if len(found) == search.wanted or len(rows) <= size:
            return found
        size *= _WIDENING


def are_listed_in_order(search: Search) -> bool:
    """Whether an index gives the very topics that are wanted, so that not even a window is worth trying."""
    return (
        search.is_about_topics
        and search.order.topic_start == "last_activity_at"
        and search.after is None
        and any(isinstance(condition, InOneCategory) for condition in search.required)
    )


@cache
def _topics(order: Order) -> CompiledStatement:
    # By topic, the first key has an index, which the database would walk.
    start = Greatest(order.topic_start, order.topic_start) if order.is_by_topic else F(order.topic_start)
    topics = Topic.objects.order_by(start.desc() if order.descending else start.asc())
    return CompiledStatement(lambda: topics.values_list("id", order.topic_start))
