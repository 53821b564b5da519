"""Choosing among the rules, for a count."""

from django.db.models import Count, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce

from postsfilter.db.counters import COUNTED
from postsfilter.models import Post
from postsfilter.models.content import WITHHELD
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.leads import MentionsLead, TopicsLead, leads, narrowest
from postsfilter.query.planner.reading import count_among
from postsfilter.query.planner.search import Search


def count(search: Search, most: int | None) -> int:
    lead = None
    if search.is_plannable:
        search = search.with_mentions()
        if search.is_about_topics:
            return _summed(search, most)
        lead = narrowest(leads(search), thresholds.MOST_COUNTED)
    if lead is None:
        return search.plain().order_by()[:most].count()
    if isinstance(lead, MentionsLead):
        lead.mentions.list_all()
        return count(search, most)
    search.note("lead", f"took the candidates from {lead.name}")
    if isinstance(lead, TopicsLead):
        return count_among(
            search, Q(topic_id__in=search.guardian.topics().filter(search.topic_test).values("pk")), most
        )
    return count_among(search, lead.candidates, most)


def _summed(search: Search, most: int | None) -> int:
    """The rule `sums`: add up the topics' counters, and count only whispers and hidden posts one by one."""
    search.note("sums", "added up the counters of the matching topics")
    counted_now = Post.objects.filter(COUNTED, topic_id=OuterRef("pk")).values("topic_id").annotate(posts=Count("*"))
    topics = search.guardian.topics().filter(search.topic_test)
    topics = topics.annotate(open_posts=Coalesce("open_post_count", Subquery(counted_now.values("posts"))))
    # Some of the topics may be enough to reach the limit.
    if most is not None and topics[: most // 2 + 1].aggregate(total=Sum("open_posts", default=0))["total"] >= most:
        return most
    total: int = topics.aggregate(total=Sum("open_posts", default=0))["total"] + count_among(search, WITHHELD)
    return total if most is None else min(total, most)
