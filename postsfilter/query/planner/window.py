"""The rule `window`: scan a bounded number of posts in order. Where matches are common, that fills the page."""

from dataclasses import replace
from functools import cache

from django.db.models import Q

from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.expressions import RowComparison, in_ids
from postsfilter.extensions.conditions import ByOneAuthor
from postsfilter.extensions.orders import Order
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.models import Post, Topic
from postsfilter.query.planner import fetch, thresholds
from postsfilter.query.planner.ranges import Position
from postsfilter.query.planner.search import Search

_TOPIC_KEYS = ("created_at", "id")


def scan_window(search: Search, size: int) -> tuple[list[Post], Search | None]:
    """The matches among the next `size` posts and, unless they are the whole answer, the search for the rest."""
    posts, end = _scan_topics(search, size) if search.order.is_by_topic else _scan_posts(search, size)
    search.log("window", f"found {len(posts):,} in the next {size:,} posts")
    if len(posts) == search.limit or end is None:
        return posts, None
    return posts, replace(search.remaining_after(posts), after=end)


def walked_author(search: Search) -> Q:
    """The test for an author whose posts an index has in this order, or an empty one. A window holds only theirs."""
    tests = (each.test for each in search.required_conditions if isinstance(each, ByOneAuthor))
    return next(tests, Q()) if search.order.keys[0] == "created_at" else Q()


def _scan_posts(search: Search, size: int) -> tuple[list[Post], Position]:
    """The matches in the window, and the position of its end. That is None if no posts lie beyond it."""
    author = walked_author(search)
    rows = _post_positions(search.order).rows(author & search.keyset_range, limit=1, offset=size)
    end = list(rows[0]) if rows else None
    window = replace(search, up_to=end or search.up_to).keyset_range
    return fetch.load_matches(search, author & window, walk_index=True), end


def _scan_topics(search: Search, size: int) -> tuple[list[Post], Position]:
    """As `_scan_posts`, for an order by topic. The window is made of whole topics."""
    descending = search.order.descending
    max_topics = size // thresholds.POSTS_PER_TOPIC + 1
    not_passed = Q(RowComparison(_TOPIC_KEYS, "<=" if descending else ">=", search.after[:2])) if search.after else Q()
    rows = _topic_positions(descending).rows(not_passed, limit=max_topics)
    has_long_topic = sum(replies for _, _, replies in rows) > size * 3
    load = fetch.load_in_batches if has_long_topic else fetch.load_matches
    posts = load(search, in_ids("topic_id", (topic_id for _, topic_id, _ in rows)))
    last_post_number = -MAX_INTEGER if descending else MAX_INTEGER
    return posts, [*rows[-1][:2], last_post_number] if len(rows) == max_topics else None


@cache
def _post_positions(order: Order) -> CompiledStatement:
    posts = Post.objects.filter(deleted=False).order_by(*order.order_by)
    return CompiledStatement(lambda: posts.values_list(*order.keys))


@cache
def _topic_positions(descending: bool) -> CompiledStatement:
    topics = Topic.objects.order_by(*(f"-{key}" if descending else key for key in _TOPIC_KEYS))
    return CompiledStatement(lambda: topics.values_list(*_TOPIC_KEYS, "reply_count"))
