"""The rule `topics`: read the matching topics whose posts could come first, and add more until the page is full."""

from functools import cache

from django.db.models import F, Q
from django.db.models.functions import Greatest

from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import InOneCategory
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.query.planner import fetch, thresholds
from postsfilter.query.planner.search import Search

_GROWTH_FACTOR = 8


def load_by_topics(search: Search) -> list[Post]:
    order = search.order
    before, at_or_after = ("gt", "lte") if order.descending else ("lt", "gte")
    # If the query tests only topics, nearly every matching topic gives a post.
    size = fetch.with_spares(search.limit) * (1 if search.tests_only_topics else _GROWTH_FACTOR)
    posts: list[Post] = []
    unread = Q()
    while True:
        # The previous round may have listed a keyword's topics.
        rest = search.remaining_after(posts).with_topic_ids()
        rows = _topic_starts(order).rows(*fetch.topic_filters(rest), limit=size + 1)
        if unread and not rest.tests_only_topics and len(rows) * thresholds.POSTS_PER_TOPIC > search.state.many_posts:
            return posts + fetch.load_plain(rest)
        candidates = in_ids("topic_id", rest.select_topics({topic_id for topic_id, _ in rows[:size]})) & unread
        if len(rows) > size:
            # Stop where the first omitted topic starts: beyond that, its posts could come between these.
            _, boundary = rows[size]
            candidates &= Q((f"{order.keys[0]}__{before}", boundary))
            unread = Q((f"{order.keys[0]}__{at_or_after}", boundary))
        posts += fetch.load_in_batches(rest, candidates, topics_match=True)
        search.log("topics", f"found {len(posts):,} in the first {size:,} topics by {order.topic_start}")
        if len(posts) == search.limit or len(rows) <= size:
            return posts
        size *= _GROWTH_FACTOR


def has_topic_index(search: Search) -> bool:
    """Whether an index lists exactly the right topics in the right order, so that no window is worth trying."""
    return (
        search.tests_only_topics
        and search.order.topic_start == "last_activity_at"
        and search.after is None
        and any(isinstance(condition, InOneCategory) for condition in search.required_conditions)
    )


@cache
def _topic_starts(order: Order) -> CompiledStatement:
    # In an order by topic this column has an index. Greatest() stops the database from walking it.
    start = Greatest(order.topic_start, order.topic_start) if order.is_by_topic else F(order.topic_start)
    topics = Topic.objects.order_by(start.desc() if order.descending else start.asc())
    return CompiledStatement(lambda: topics.values_list("id", order.topic_start))
