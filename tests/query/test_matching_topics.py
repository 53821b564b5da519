import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter import InvalidFilter, MatchingTopics, NotFound, PostsFilter, read_thread, serialize_topics
from postsfilter.extensions import registry
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.query.ranking import limits
from postsfilter.testing.factories import PostFactory, TopicFactory
from tests import naive_model as naive
from tests.helpers import ACTORS, NOW, actor, ids, run
from tests.query.strategies import RELATIONS, VALUES

pytestmark = pytest.mark.usefixtures("forum")


def random_query(rng, depth=2):
    """An expression for the naive model, and its text."""
    kind = rng.choice(["term", "not", "related", "and", "or", "or"]) if depth else "term"
    if kind == "term":
        value = rng.choice(VALUES[key := rng.choice(sorted(VALUES))])
        return (kind, key, [value]), f"{key}:{value}"
    (first, text), (second, other) = random_query(rng, depth - 1), random_query(rng, depth - 1)
    if kind == "related":
        return (kind, key := rng.choice(RELATIONS), first), f"{key}:({text})"
    return ((kind, first), f"-({text})") if kind == "not" else ((kind, [first, second]), f"({text} {kind} {other})")


def by_topic(post_ids):
    """Each topic's first post among these, and how many it has."""
    topics = [naive.POSTS[post_id]["topic"] for post_id in post_ids]
    return [(post_ids[topics.index(topic)], count) for topic, count in Counter(topics).items()]


def walk(query, name, size, cursor=None, **options):
    """Follow the cursors with a new filter for each page, as requests do."""
    found = []
    while True:
        page = MatchingTopics(run(query, name, **options)).page(size, cursor)
        found += [(match.post.pk, match.match_count) for match in page.topics]
        if not (cursor := page.next_cursor):
            return found
        assert len(page.topics) == size


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(6, 60))])
def test_random_queries_agree_with_the_naive_model(seed, monkeypatch):
    rng = random.Random(seed)
    (expression, text), name = random_query(rng), rng.choice(ACTORS)
    if seed % 3 == 0:
        monkeypatch.setattr(thresholds, rng.choice(["MAX_TERMS", "MAX_COUNTED_POSTS"]), 0)
    expected = by_topic(naive.Model(name).latest(expression))
    assert walk(text, name, rng.choice((2, 3, 7))) == expected
    assert MatchingTopics(run(text, name)).count() == len(expected)
    pages = MatchingTopics(run(text, name)).pages(5)
    assert [(match.post.pk, match.match_count) for page in pages for match in page] == expected


@pytest.mark.parametrize("order", [*registry.orders, "custom"])
def test_every_order_lists_each_topic_at_its_first_match(order, monkeypatch):
    custom = Order(
        "custom", "custom", ["topic__view_count", "reply_to", "id"], True, {"topic__view_count": 0, "reply_to": 0}
    )
    monkeypatch.setitem(registry.orders, "custom", custom)
    query = f"(keywords:zebra,banana,error OR likes:>0) order:{order}"
    expected = by_topic(ids(query, "sam"))
    assert len(expected) > 6
    assert walk(query, "sam", 3) == expected


def test_topics_follow_a_ranking_into_the_matches_that_it_leaves_unranked(monkeypatch):
    for name in ("SMALL_FORUM", "NEWEST", "WITH_RARE_KEYWORDS", "WITH_COMMON_KEYWORDS"):
        monkeypatch.setattr(limits, name, 6)
    query = "(keywords:zebra,banana,error OR likes:>0) order:relevance"
    assert "too many matches" in run(query, "ada").warnings[0].message
    assert walk(query, "ada", 2) == by_topic(ids(query, "ada"))


def test_limits_count_topics():
    everything = by_topic(ids("", "sam"))
    assert walk("max_results:5", "sam", 2) == everything[:5]
    assert walk("max_results:5", "sam", 2, limit=4, offset=3) == everything[3:7]
    assert walk("", "sam", 2, limit=0) == []
    assert MatchingTopics(run("max_results:5", "sam")).count() == 5
    assert MatchingTopics(run("", "sam", offset=3)).count() == len(everything) - 3
    assert sum(map(len, MatchingTopics(run("max_results:5", "sam")).pages(2))) == 5


def test_a_scope_narrows_the_matches():
    scope = Post.objects.filter(number__gt=1)
    assert walk("", "sam", 3, scope=scope) == by_topic(ids("post_type:reply", "sam"))


@pytest.mark.parametrize("order", ["latest", "oldest", "likes", "latest_topic"])
def test_replies_between_pages_cause_no_repeat_and_no_gap(order):
    query = f"order:{order}"
    expected = [post_id for post_id, _ in by_topic(ids(query))]
    first = MatchingTopics(run(query)).page(3)
    for topic in Topic.objects.filter(posts__in=expected):
        PostFactory(topic=topic, created_at=timezone.now())
    assert [post_id for post_id, _ in walk(query, "anonymous", 3, first.next_cursor)] == expected[3:]


def test_a_relative_date_keeps_the_first_pages_meaning():
    query = "after:60 days ago"
    first = MatchingTopics(run(query)).page(1)
    assert walk(query, "anonymous", 2, first.next_cursor, now=NOW + timedelta(days=900)) == by_topic(ids(query))[1:]


def test_a_cursor_is_for_one_query_and_for_topics_alone():
    cursor = MatchingTopics(run("")).page(1).next_cursor
    for attempt in (
        lambda: MatchingTopics(run("tag:bug")).page(1, cursor),
        lambda: run("").page(1, cursor),
        lambda: MatchingTopics(run("")).page(1, run("").page(1).next_cursor),
        lambda: MatchingTopics(run("")).page(0),
        MatchingTopics(run("categroy:x")).count,
    ):
        with pytest.raises(InvalidFilter):
            attempt()


def test_the_excerpt_shows_the_keyword():
    post = PostFactory(raw=f"{'Filler words. ' * 80}Then the quokka came.")
    posts_filter = PostsFilter("keywords:quokka")
    (topic,) = serialize_topics(MatchingTopics(posts_filter).page().topics, posts_filter, include_cooked=False)
    assert topic["excerpt"].endswith("Then the quokka came.")
    assert (topic["id"], topic["post"]["raw"], "cooked" in topic["post"]) == (post.topic_id, post.raw, False)


def test_a_topic_with_only_a_whisper_is_neither_counted_nor_read():
    before = MatchingTopics(run("")).count()
    whisper = PostFactory(topic=TopicFactory(), whisper=True)
    assert MatchingTopics(run("")).count() == before
    assert read_thread(actor("ada"), whisper.topic_id).posts == [whisper]
    with pytest.raises(NotFound):
        read_thread(actor("sam"), whisper.topic_id)
