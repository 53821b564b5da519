"""Searching the titles that the keyword index lacks: it holds each with a first post, and a topic may have none."""

from django.db.models import F, OuterRef, Q

from postsfilter.db.expressions import ExistsPerRow, row_by_row
from postsfilter.models import Post, Topic
from postsfilter.text.analyser import Keyword
from postsfilter.text.bm25 import KeywordCounter


def list_unindexed(topic_rule: Q) -> list[tuple[int, str]]:
    """The ids and titles of the visible topics that have no first post, not even a deleted one."""
    # The counters rule out nearly every topic, which saves looking for its first post.
    may_lack_one = Q(open_post_count=None) | Q(open_post_count__lte=F("reply_count"))
    lacks_one = ~Q(ExistsPerRow(Post.objects.filter(topic_id=OuterRef("pk"), number=1)))
    return list(Topic.objects.filter(row_by_row(may_lack_one, lacks_one, topic_rule)).values_list("id", "title"))


def find_matching(titles: list[tuple[int, str]], keywords: tuple[Keyword, ...], language: str) -> frozenset[int]:
    counter = KeywordCounter(keywords, language)
    return frozenset(topic_id for topic_id, title in titles if any(counter.count("", title).frequencies))
