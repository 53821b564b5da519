"""Choosing the strategy for a count."""

from dataclasses import replace
from itertools import filterfalse

from django.db.models import Count, OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce

from postsfilter.db.connection import memory_for_pass
from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import row_by_row
from postsfilter.models import Post, Topic
from postsfilter.models.content import WHISPER_OR_HIDDEN
from postsfilter.query.compiler import Junction, conjuncts, negate
from postsfilter.query.planner import predicates
from postsfilter.query.planner.candidates import MentionsSource, find_sources, smallest
from postsfilter.query.planner.fetch import count_matches
from postsfilter.query.planner.search import Search


def count(search: Search, limit: int | None) -> int:
    source = None
    if search.is_plannable:
        search = search.with_topic_ids()
        if search.tests_only_topics:
            return _sum_counters(search, limit)
        source = smallest(find_sources(search), search.state.max_counted_posts)
        if source is None and limit is None and (halves := _split_or(search)):
            search.log("branches", "counted the branches of an OR that test only topics apart from the others")
            return sum(count(half, None) for half in halves)
    if source is None:
        with memory_for_pass((posts := search.queryset_for_pass()).db):
            return posts.order_by()[:limit].count()
    if isinstance(source, MentionsSource):
        source.mentions.list_all()
        return count(search, limit)
    search.log("lead", f"took the candidates from {source.name}")
    return count_matches(search, source.candidates, limit)


def _split_or(search: Search) -> list[Search]:
    """Two searches that share no post, of which the first is only about topics. There may be no such pair."""
    mixed = [part for part in search.parts if not predicates.tests_only_topics(part)]
    if len(mixed) != 1 or not isinstance(or_node := mixed[0], Junction):
        return []
    by_topic = Junction(False, tuple(filter(predicates.tests_only_topics, or_node.parts)))
    others = Junction(False, tuple(filterfalse(predicates.tests_only_topics, or_node.parts)))
    if not by_topic.parts:
        return []
    halves = conjuncts(by_topic), [*conjuncts(negate(by_topic)), *conjuncts(others)]
    return [replace(search, parts=(*search.topic_parts, *half)) for half in halves]


def _sum_counters(search: Search, limit: int | None) -> int:
    """The rule `sums`: add up the topics' counters, and count only whispers and hidden posts one by one."""
    search.log("sums", "added up the counters of the matching topics")
    recount = Post.objects.filter(COUNTED_POSTS, topic_id=OuterRef("pk")).values("topic_id").annotate(posts=Count("*"))
    # Without row_by_row, SQLite reads every topic through the index on categories.
    topics = Topic.objects.filter(search.topic_filter, row_by_row(search.guardian.access.topic_rule()))
    topics = topics.annotate(open_posts=Coalesce("open_post_count", Subquery(recount.values("posts"))))
    # Some of the topics may be enough to reach the limit.
    if limit is not None and topics[: limit // 2 + 1].aggregate(total=Sum("open_posts", default=0))["total"] >= limit:
        return limit
    total: int = topics.aggregate(total=Sum("open_posts", default=0))["total"] + count_matches(
        search, WHISPER_OR_HIDDEN
    )
    return total if limit is None else min(total, limit)
