"""Choosing the strategy for a count."""

from django.db.models import Count, OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce

from postsfilter.db.connection import memory_for_pass
from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import row_by_row
from postsfilter.models import Post, Topic
from postsfilter.models.content import WHISPER_OR_HIDDEN
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.candidates import MentionsSource, find_sources, smallest
from postsfilter.query.planner.fetch import count_matches
from postsfilter.query.planner.search import Search


def count(search: Search, limit: int | None) -> int:
    source = None
    if search.is_plannable:
        search = search.with_topic_ids()
        if search.tests_only_topics:
            return _sum_counters(search, limit)
        source = smallest(find_sources(search), thresholds.MAX_COUNTED_POSTS)
    if source is None:
        with memory_for_pass((posts := search.plain_queryset()).db):
            return posts.order_by()[:limit].count()
    if isinstance(source, MentionsSource):
        source.mentions.list_all()
        return count(search, limit)
    search.log("lead", f"took the candidates from {source.name}")
    return count_matches(search, source.candidates, limit)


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
