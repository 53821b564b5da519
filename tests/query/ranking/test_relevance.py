import random
from datetime import timedelta

import pytest
from django.core import checks

from postsfilter import InvalidFilter
from postsfilter.extensions.orders import Order
from postsfilter.extensions.registry import registry
from postsfilter.models import Post
from postsfilter.query import describe_query
from postsfilter.testing.factories import CategoryFactory, PostFactory, SavedFilterFactory, TopicFactory
from tests import naive_model
from tests.helpers import NOW, api_client, ids, run

pytestmark = pytest.mark.django_db

WORDS = ["the", "build", "phone", "cable", "robot", "kernel", "zebra", "quartz"]
QUERIES = [
    "keywords:the",
    "keywords:the,build,phone,quartz",
    "keywords:build keywords:phone -keywords:zebra",
    "keywords:zebra,quartz,kernel OR post_type:first",
    "topic_keywords:robot,cable",
]


def random_text(rng, most):
    return " ".join(rng.choices(WORDS, [40, 14, 10, 6, 3, 2, 1, 1], k=rng.randint(1, most)))


def write_posts(rng, count, topic_fields=None, **fields):
    posts = []
    for number in range(count):
        if number % 3 == 0:
            topic = TopicFactory(title=random_text(rng, 2), **topic_fields or {})
        created_at = NOW - timedelta(hours=rng.randrange(40))
        posts.append(PostFactory(topic=topic, raw=random_text(rng, 8), created_at=created_at, **fields))
    return posts


def paged(query, size=7, between_pages=lambda: None, **options):
    """Each page from a new filter, as in separate requests. Returns the ids and the cursors."""
    found, cursors = [], [None]
    while True:
        page = run(query, **options).page(size, cursors[-1])
        found += [post.pk for post in page.posts]
        if not page.next_cursor:
            return found, cursors
        cursors.append(page.next_cursor)
        between_pages()


def test_the_order_is_that_of_the_naive_model():
    posts = write_posts(random.Random(1), 45)
    texts = {post.pk: (post.topic.title if post.number == 1 else "", post.raw) for post in posts}
    for words in (["the"], ["build", "zebra"], WORDS):
        scores = naive_model.bm25(texts, words)
        ranked = ids(query := f"keywords:{','.join(words)} order:relevance")
        assert set(ranked) == {pk for pk, score in scores.items() if score}
        assert [scores[pk] for pk in ranked] == pytest.approx(sorted(filter(None, scores.values()))[::-1], abs=0.01)
        assert paged(query)[0] == ranked
        assert not run(query).warnings


@pytest.mark.parametrize(
    ("term", "best", "worse"),
    [
        ("keywords:uploads", ("Uploading", "a b"), ("Other", "upload b")),
        ('keywords:"dark mode"', ("", "dark mode dark mode x"), ("", "dark mode mode x dark")),
        ("keywords:migrat*", ("", "migrate migration"), ("", "migrate b")),
        ("keywords:café", ("", "cafe Café"), ("", "café b")),
        ("keywords:北京", ("", "北京和北京"), ("", "北京和京北")),
        ("title:upload", ("Upload", "upload b"), ("Upload", "a b")),
        ("exact:max_results", ("", "max_results max_results"), ("", "max_results results max")),
        ("keywords:a (-keywords:b OR likes:0)", ("", "a a c"), ("", "a b b")),
        ("saved:mine", ("", "robot robot"), ("", "robot b")),
    ],
)
def test_what_scores(term, best, worse):
    SavedFilterFactory(name="mine", query="keywords:robot", shared=True)
    posts = [PostFactory(topic__title=title, raw=raw) for title, raw in (best, worse)]
    assert ids(f"{term} order:relevance") == [post.pk for post in posts]


@pytest.mark.parametrize("terms", ["", "-keywords:a", "has:link", "topic_has:(keywords:a)"])
def test_nothing_to_rank_by_is_an_error(terms):
    for posts_filter in (run(f"{terms} order:relevance"), run(terms).copy_with(order="relevance")):
        (error,) = posts_filter.errors
        assert (error.fragment, "needs something to rank by" in error.message) == ("order:relevance", True)
    assert not run(f"{terms} order:relevance order:likes").errors


def test_a_large_forum_ranks_the_likeliest_and_reaches_every_match(small_limits):
    write_posts(random.Random(2), 60)
    long_ago = NOW - timedelta(days=900)
    rare = PostFactory(raw="the unicorn", created_at=long_ago)
    in_title = PostFactory(topic__title="The the the", raw="the the", created_at=long_ago + timedelta(days=901))
    assert ids("keywords:the,unicorn order:relevance")[:2] == [rare.pk, in_title.pk]
    assert "too many matches" in run("keywords:the order:relevance").warnings[0].message
    assert not run("keywords:unicorn order:relevance").warnings
    for terms in QUERIES:
        ranked = ids(query := f"{terms} order:relevance")
        assert sorted(ranked) == sorted(ids(terms))
        assert paged(query)[0] == ranked == [post.pk for page in run(query).pages(9) for post in page]
        assert run(query).count() == len(ranked)
        for offset in (2, 25):
            assert paged(query, 4, offset=offset, limit=6)[0] == ranked[offset : offset + 6]
        assert ids(query, offset=2, limit=6) == ranked[2:8]
    scope = Post.objects.filter(number=1)
    assert paged("keywords:the order:relevance", scope=scope)[0] == ids("keywords:the order:relevance", scope=scope)


@pytest.mark.parametrize("is_large", [False, True])
def test_what_the_actor_cannot_see_changes_nothing(is_large, request):
    if is_large:
        request.getfixturevalue("small_limits")
    rng = random.Random(3)
    write_posts(rng, 36)

    def observe():
        queries = [f"{terms} order:relevance" for terms in QUERIES]
        return [(paged(query, 12), run(query).warnings) for query in queries]

    before = observe()
    write_posts(rng, 21, {"category": CategoryFactory(readers=[])})
    write_posts(rng, 3, {"listed": False})
    for flag in ("whisper", "hidden", "deleted"):
        for post in Post.objects.filter(number=1)[:5]:
            PostFactory(topic=post.topic, raw=" ".join(WORDS), **{flag: True})
    assert observe() == before


@pytest.mark.parametrize("is_large", [False, True])
def test_posts_written_between_pages_cause_no_repeat_and_no_gap(is_large, request):
    if is_large:
        request.getfixturevalue("small_limits")
    rng = random.Random(4)
    write_posts(rng, 36)
    for terms in QUERIES[:2]:
        before = ids(query := f"{terms} order:relevance")
        found, _ = paged(query, between_pages=lambda: write_posts(rng, 2))
        assert len(found) == len(set(found))
        assert [pk for pk in found if pk in before] == before


def test_a_cursor_is_refused_once_it_would_mean_something_else():
    write_posts(random.Random(5), 6)
    saved = SavedFilterFactory(name="mine", query="keywords:the", shared=True)
    posts_filter = run("saved:mine order:relevance")
    cursor = posts_filter.page(1).next_cursor
    with pytest.raises(InvalidFilter, match="another order"):
        posts_filter.copy_with(order="latest").page(1, cursor)
    saved.query = "keywords:build"
    saved.save()
    with pytest.raises(InvalidFilter, match="has changed"):
        run("saved:mine order:relevance").page(1, cursor)


def test_the_api_pages_by_more_keywords_than_count(small_limits):
    write_posts(random.Random(6), 15)
    query = f"keywords:the,build,{','.join(f'word{number}' for number in range(60))}"
    client = api_client("logged_in")
    first = client.get("/api/posts/", {"q": query, "order": "relevance", "limit": 2}).json()
    second = client.get(first["next"]).json()
    assert [post["id"] for post in first["results"] + second["results"]] == ids(f"{query} order:relevance")[:4]
    assert "first 50 keywords" in first["warnings"][0]["message"]


def test_the_sentence_names_the_order():
    assert describe_query(run("keywords:a order:relevance")).endswith("; most relevant first.")


def test_a_plugin_keeps_its_own_order_of_that_name():
    best, newest = PostFactory(raw="a a"), PostFactory(raw="a b")
    with registry.temporarily():
        registry.add_order(Order("relevance", "by id", ["id"], descending=True))
        assert ids("order:relevance") == [newest.pk, best.pk]
        assert ids(f"keywords:a order:{registry.built_in_order('relevance')}") == [best.pk, newest.pk]
        assert any("order:builtin_relevance" in message.msg for message in checks.run_checks())
    assert registry.built_in_order("relevance") == "relevance"
