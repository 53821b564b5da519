"""Choosing among the rules, for a count."""

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from postsfilter.counters import COUNTED
from postsfilter.models import Post
from postsfilter.models.content import WITHHELD
from postsfilter.planner import thresholds
from postsfilter.planner.leads import IndexLead, TextLead, TopicsLead, leads, narrowest
from postsfilter.planner.search import Search


def count(search: Search, most: int | None) -> int:
    search = search.with_listed_mentions() if search.is_plannable else search
    if search.is_plannable and search.is_about_topics:
        total = _summed(search)
        return total if most is None else min(total, most)
    matches = _led(search) if search.is_plannable else None
    if matches is None:
        search.note("plain", "ran the query as search() does")
        matches = search.plain()
    return matches.order_by()[:most].count()


def _summed(search: Search) -> int:
    """The rule `sums`: add up the topics' counters, and count only the whispers and hidden posts one by one."""
    search.note("sums", "added up the counters of the matching topics")
    counted_now = Post.objects.filter(COUNTED, topic_id=OuterRef("pk")).values("topic_id").annotate(posts=Count("*"))
    each = Coalesce("open_post_count", Subquery(counted_now.values("posts")))
    open_posts: int = search.topics().aggregate(posts=Sum(each, default=0))["posts"]
    return open_posts + search.matching(WITHHELD).count()


def _led(search: Search) -> QuerySet[Post] | None:
    lead = narrowest(list(leads(search)), thresholds.FEW * 5)
    if isinstance(lead, IndexLead | TextLead):
        search.note("lead", f"took the candidates from the index on {lead.name}")
        return search.matching(lead.candidates)
    if isinstance(lead, TopicsLead):
        search.note("lead", "took the candidates from the matching topics")
        return search.matching(Q(topic_id__in=search.topics().values("pk")))
    return None
