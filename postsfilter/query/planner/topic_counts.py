"""Counting the topics that have a match, and the matches in given topics."""

from collections import Counter

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.connection import memory_for_pass
from postsfilter.models import Post
from postsfilter.query.planner.candidates import MentionsSource, find_sources, smallest
from postsfilter.query.planner.fetch import list_topic_ids
from postsfilter.query.planner.search import Search


def count_topics(search: Search) -> int:
    source = None
    if search.is_plannable:
        search = search.with_topic_ids()
        if search.tests_only_topics:
            search.log("sums", "counted the matching topics that have a visible post")
            visible = Post.objects.filter(search.guardian.access.post_rule(), topic_id=OuterRef("pk"))
            has_post = Q(open_post_count__gt=0) | Q(Exists(visible))
            return search.guardian.topics().filter(search.topic_filter, has_post).count()
        source = smallest(find_sources(search), search.state.max_counted_posts)
    if source is None:
        with memory_for_pass((posts := search.queryset_for_pass()).db):
            return posts.order_by().values("topic_id").distinct().count()
    if isinstance(source, MentionsSource):
        source.mentions.list_all()
        return count_topics(search)
    search.log("lead", f"took the candidates from {source.name}")
    return len(set(list_topic_ids(search, source.candidates)))


def count_by_topic(search: Search, candidates: Q) -> Counter[int]:
    """For each topic, how many of the candidates match."""
    if search.is_plannable and (search.order.is_plannable or not search.up_to):
        return Counter(list_topic_ids(search, candidates))
    return Counter(search.plain_queryset().filter(candidates).order_by().values_list("topic_id", flat=True))
