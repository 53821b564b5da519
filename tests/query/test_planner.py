"""Whatever the planner chooses, page after page and the count are those of `search()`."""

import random
from collections import Counter
from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.db.models import F, Q

from postsfilter import posting
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.orders import ORDERS
from postsfilter.models import Post, Topic
from postsfilter.query import Scope, all_matches, matches_in
from postsfilter.query.planner import thresholds
from postsfilter.saved_filters import create_saved_filter
from postsfilter.sources.importing import import_forum
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import MemberFactory, PostFactory, TopicFactory
from tests.helpers import ACTORS, CONFORMANCE, NOW, actor, ids, read_jsonl, run, write_jsonl
from tests.query.strategies import RELATIONS, VALUES

pytestmark = pytest.mark.usefixtures("forum")

RULES = {"window", "topics", "lead", "branches", "mentions", "related", "sums", "plain"}
TERMS = {
    **VALUES,
    "tag": [*VALUES["tag"], "bug+urgent"],
    "numbered": ["1", "2", "3"],
    "saved": ["either"],
    "post": ["1", "5", "20", "77"],
    "likes": [">0", ">4", "0", "1..3", "<0"],
    "before": ["2026-05-01", "2026-06-10"],
    "topic_after": ["2026-05-01", "2026-06-10"],
    "updated_after": ["2026-05-01", "2026-06-10"],
    "updated_before": ["2026-05-01", "2026-06-10"],
    "keywords": [*VALUES["keywords"], "the", "upload", "ban*", '"dark mode"', "t*"],
    "topic_keywords": [*VALUES["topic_keywords"], "the", "upl*"],
}


def random_query(rng, depth=2):
    if depth == 0 or rng.random() < 0.35:
        key = rng.choice([*TERMS, "category", "tag", "keywords", "topic_keywords"])
        return "-" * (rng.random() < 0.25) + f"{key}:{','.join(rng.choices(TERMS[key], k=rng.choice((1, 2, 3))))}"
    if rng.random() < 0.2:
        return f"{rng.choice(('', '-'))}{rng.choice(RELATIONS)}:({random_query(rng, depth - 1)})"
    parts = [random_query(rng, depth - 1) for _ in range(rng.choice((2, 2, 3)))]
    return "NOT " * (rng.random() < 0.1) + f"({rng.choice((' ', ' OR ')).join(parts)})"


def compare_random_queries(rng, monkeypatch, rounds):
    """Returns how often each rule fired."""
    fired = Counter()
    for _ in range(rounds):
        for name, values in {
            "FIRST_WINDOW": (1, 8, 40),
            "WINDOW_PER_POST": (0, 1),
            "VERY_FEW_POSTS": (0, 0, 10, 60),
            "FEW_POSTS": (0, 10, 60, 200),
            "MANY_POSTS": (0, 60, 1000),
            "MAX_COUNTED_POSTS": (0, 60, 1000),
            "POSTS_PER_TOPIC": (1, 8),
            "MAX_BATCH_POSTS": (2, 50),
            "MAX_SORTED_POSTS": (3, 100),
            "MAX_OFFSET": (4, 100),
        }.items():
            monkeypatch.setattr(thresholds, name, rng.choice(values))
        query, name = f"{random_query(rng)} order:{rng.choice(list(ORDERS))}", rng.choice(ACTORS)
        options = {"limit": rng.choice((None, None, None, 7)), "offset": rng.choice((0, 0, 0, 3, 9))}
        expected, found = ids(query, name, **options), run(query, name, **options)
        # A few pages of any size, then the rest in larger ones.
        paged, cursor = [], None
        for size in [*rng.choices((1, 2, 3, 7), k=3), *[rng.choice((25, 60))] * 20]:
            page = found.page(size, cursor, with_bodies=size % 2 == 0)
            fired.update(step.rule for step in found.plan)
            paged, cursor = paged + [post.pk for post in page.posts], page.next_cursor
            if cursor is None:
                break
            assert len(page.posts) == size
        assert paged == expected, (query, name, options)
        assert found.count() == len(expected), (query, name, options)
        fired.update(step.rule for step in found.plan)
        compare_unordered_matches(found, run(query, name).search())
    return fired


def compare_unordered_matches(found, expected):
    """These ignore the filter's order, limit and offset."""
    rows = list(expected.order_by("created_at", "id").values_list("id", "topic_id", "author_id"))
    assert sorted(all_matches(found).values_list("id", flat=True)) == sorted(row[0] for row in rows), found.query
    posts, topics, authors = frozenset(range(1, 200, 7)), frozenset(range(1, 60, 3)), frozenset([2])
    in_scope = [(pk, topic) for pk, topic, author in rows if pk in posts or topic in topics or author in authors]
    assert list(matches_in(found, Scope(posts, topics, authors)).items()) == in_scope, found.query


def leave(rng, tmp_path):
    pass


def change_by_import(rng, tmp_path):
    records = read_jsonl(CONFORMANCE / "forum.jsonl")
    topic_ids = [record["id"] for record in records if record["type"] == "topic"]
    for post in (record for record in records if record["type"] == "post" and rng.random() < 0.4):
        moved = (datetime.fromisoformat(post["created_at"]) + timedelta(days=rng.randint(-400, 400))).isoformat()
        post |= rng.choice(
            [
                {"created_at": moved},
                {"updated_at": moved},
                {"created_at": NOW.isoformat(), "updated_at": NOW.isoformat()},
                {"topic": rng.choice(topic_ids), "number": 1000 + post["id"]},
                {"like_count": rng.randrange(30)},
                *({flag: not post.get(flag)} for flag in ("hidden", "deleted", "whisper")),
            ]
        )
    import_forum(write_jsonl(tmp_path / "later.jsonl", records), allow_older=True)


def change_by_posting(rng, tmp_path):
    admin = actor("ada")
    for post in rng.sample(list(admin.posts().filter(number__gt=1).order_by("id")), 30):
        moment = NOW + timedelta(days=rng.randint(-400, 40))
        posting.reply(admin, post.topic_id, "A zebra in dark mode", created_at=moment, whisper=rng.random() < 0.2)
        if rng.random() < 0.5:
            posting.delete_post(admin, post)
        else:
            posting.edit_post(admin, post, "The banana")


def change_behind_our_back(rng, tmp_path):
    topics = list(Topic.objects.order_by("id"))
    for post in rng.sample(list(Post.objects.order_by("id")), 60):
        shift = timedelta(days=rng.randint(-400, 400))
        changes = [
            {"created_at": F("created_at") + shift},
            {"updated_at": F("updated_at") + shift},
            {"topic": rng.choice(topics), "number": 1000 + post.pk},
            {"like_count": rng.randrange(30)},
            *({flag: not getattr(post, flag)} for flag in ("hidden", "deleted", "whisper")),
        ]
        Post.objects.filter(pk=post.pk).update(**rng.choice(changes))
        if rng.random() < 0.1:
            Post.objects.create(topic=rng.choice(topics), number=2000 + post.pk, created_at=NOW + shift, like_count=9)
        elif rng.random() < 0.1:
            post.delete()
    for stale in topics:
        stale.save()


CHANGES = [leave, change_by_import, change_by_posting, change_behind_our_back]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("rounds", [60, pytest.param(400, marks=pytest.mark.full)])
def test_pages_and_counts_equal_search(change, rounds, monkeypatch, tmp_path):
    rng = random.Random(f"{change.__name__} {rounds}")
    change(rng, tmp_path)
    create_saved_filter(actor("ada"), "either", "tag:bug OR -topic_keywords:zebra likes:>0", shared=True)
    with temporary_registration() as registry:
        # As a plugin might write it: with a join that repeats rows.
        registry.add_filter("numbered", lambda values, _: Q(topic__posts__number__in=values, number__gt=1))
        assert set(compare_random_queries(rng, monkeypatch, rounds)) == RULES


@pytest.fixture
def no_window(monkeypatch):
    monkeypatch.setattr(thresholds, "FIRST_WINDOW", 0)
    monkeypatch.setattr(thresholds, "WINDOW_PER_POST", 0)


@pytest.mark.parametrize("query", ["keywords:aardvark keywords:zyzzyva", "keywords:aardv* keywords:zyzz*"])
def test_two_keywords_are_found_far_apart_in_a_long_post(query, no_window):
    filler = " ".join(f"word{number}" for number in range(3_000))
    both = PostFactory(raw=f"aardvark {filler} zyzzyva", created_at=NOW - timedelta(days=900))
    PostFactory(raw=f"aardvark {filler}")
    found = run(query)
    assert [post.pk for post in found.page().posts] == [both.pk]
    assert "lead" in {step.rule for step in found.plan}
    assert found.count() == 1


def test_a_whisper_neither_shows_nor_lifts_its_topic(no_window):
    old, new = TopicFactory(tags=["quiet"]), TopicFactory(tags=["quiet"])
    first = PostFactory(topic=old, created_at=NOW - timedelta(days=9))
    second = PostFactory(topic=new, created_at=NOW - timedelta(days=5))
    PostFactory(topic=old, created_at=NOW, whisper=True)
    found = run("tag:quiet", "sam")
    assert [posts[0].pk for posts in found.pages(1)] == [second.pk, first.pk]
    assert found.count() == 2


def test_a_scope_or_a_huge_query_runs_plain():
    huge = " OR ".join(f"post:{number}" for number in range(1, thresholds.MAX_TERMS + 2))
    for found in (run("tag:bug", scope=Post.objects.filter(number=1)), run(huge)):
        assert found.page(100).posts == list(found.search())
        assert [step.rule for step in found.plan] == ["plain"]


def tallest():
    query = "-solved:yes -tag:bug+urgent -topic_keywords:zebra"
    for level in range(thresholds.MAX_LEVELS - 1):
        query = f"({query}) -status:archived" if level % 2 else f"({query}) OR tag:urgent"
    return query


@pytest.mark.parametrize(
    "query",
    [
        tallest(),
        f"({tallest()}) keywords:the",
        " ".join(f"-tag:bug+urgent,nosuch{number} -solved:yes,yes" for number in range(thresholds.MAX_TERMS // 2)),
        "topic_replies:" + ",".join(f"{number}..{number}" for number in range(1, 400, 2)),
        "likes:" + ",".join(f"{number}..{number}" for number in range(1, 400, 2)),
        "keywords:" + ",".join(["zebra", *(f"word{number}*" for number in range(thresholds.MAX_PHRASES - 1))]),
    ],
    ids=lambda query: query[:20],
)
def test_the_largest_queries_that_are_planned(query, no_window):
    found, expected = run(query, "mod"), ids(query, "mod")
    assert [post.pk for post in found.page(500).posts] == expected
    assert found.plan[0].rule != "plain"
    assert found.count() == len(expected) > 0


@pytest.mark.parametrize("order", ["latest", "updated", "likes"])
@pytest.mark.parametrize("query", ["username:busy keywords:quoll", "tag:busy keywords:quoll", "tag:busy OR likes:>99"])
def test_writes_between_the_planners_statements_cause_no_repeat_and_no_gap(query, order, no_window, monkeypatch):
    monkeypatch.setattr(thresholds, "VERY_FEW_POSTS", 0)
    monkeypatch.setattr(thresholds, "MAX_BATCH_POSTS", 2)
    author, old = MemberFactory(username="busy"), NOW - timedelta(days=500)
    for number in range(12):
        PostFactory(raw="quoll" * (number % 3 == 0), topic=TopicFactory(tags=["busy"]), author=author, created_at=old)
        PostFactory(raw="quoll")
    topic, query = Topic.objects.filter(tags__name="busy").first(), f"{query} order:{order}"
    expected, written = ids(query), []

    def write_first(execute, sql, *arguments):
        if sql.startswith("SELECT") and written[-1:] != [None] and len(written) < 25:
            written.append(None)
            written[-1] = PostFactory(raw="quoll", topic=topic, author=author, like_count=50).pk
        return execute(sql, *arguments)

    with connection.execute_wrapper(write_first):
        paged = [post for posts in run(query).pages(3) for post in posts]
    positions = [ORDERS[order].position(post) for post in paged]
    assert positions == sorted(positions, reverse=True)
    assert [post.pk for post in paged if post.pk not in written] == expected
    assert len({post.pk for post in paged}) == len(paged)


@pytest.mark.parametrize("term", ["topic_keywords:aardvark", "topic_has:(exact:aardvark)"])
def test_a_topic_is_not_searched_for_a_post_that_matches_anyway(term, monkeypatch):
    monkeypatch.setattr(thresholds, "VERY_FEW_POSTS", 0)
    monkeypatch.setattr(thresholds, "FEW_POSTS", 0)
    PostFactory.create_batch(3, raw="An aardvark", topic=TopicFactory())
    found = run(f"{term} OR -keywords:nosuchword")
    assert found.page(5).posts == list(found.search()[:5])
    assert [step.detail for step in found.plan if step.rule != "window" and "checked 0" not in step.detail] == []


@pytest.mark.parametrize("is_scoped", [True, False])
def test_a_standing_query_settles_a_long_topic_once(is_scoped):
    topic = TopicFactory(tags=["quiet"])
    posts = [post.pk for post in PostFactory.create_batch(30, topic=topic)]
    found = run("tag:quiet topic_last:(-group:staff)")
    scope = Scope(topic_ids=frozenset([topic.pk]))
    assert sorted(matches_in(found, scope) if is_scoped else all_matches(found).values_list("id", flat=True)) == posts
    assert [step.detail for step in found.plan if step.rule == "related"] == ["checked 1 topics"]


def test_a_count_adds_up_the_topics_of_an_or_and_reads_only_the_other_branches(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_COUNTED_POSTS", 0)
    found = run("status:open (category:support OR post_type:first)", "sam")
    assert found.count() == found.search().count() > run("status:open category:support", "sam").count() > 0
    assert "sums" in {step.rule for step in found.plan}


@pytest.mark.parametrize("term", ["topic_first:(tag:quiet)", "topic_last:(before:2001)", "author_has:(before:2001)"])
def test_a_page_starts_from_a_rare_inner_query(term, no_window):
    old = PostFactory(topic=TopicFactory(tags=["quiet"]), created_at=NOW.replace(year=2000), author=MemberFactory())
    found = run(term)
    assert found.page().posts == [old]
    assert "plain" not in {step.rule for step in found.plan}


@pytest.mark.parametrize(("scaled_above", "rule"), [(1_000_000, "plain"), (1, "lead")])
def test_a_larger_forum_lists_more_candidates_before_it_gives_up(scaled_above, rule, no_window, monkeypatch):
    old = [PostFactory(raw="quokka", created_at=NOW.replace(year=2000 + year)) for year in range(6)]
    limits = {"VERY_FEW_POSTS": 0, "FEW_POSTS": 0, "MANY_POSTS": 4, "MAX_COUNTED_POSTS": 4}
    for name, value in {**limits, "SCALED_ABOVE_TOPICS": scaled_above}.items():
        monkeypatch.setattr(thresholds, name, value)
    connection.cursor().execute(f"ANALYZE {Topic._meta.db_table}")
    found = run("keywords:quokka")
    assert (found.page().posts, found.plan[-1].rule) == (old[::-1], rule)
    assert (found.count(), found.plan[-1].rule) == (6, rule)


def test_a_long_list_of_ids_selects_and_negates_as_a_short_one_does():
    posts = Post.objects.order_by("id")
    short = {1, 2, 3}
    long = short | set(range(10**9, 10**9 + 6_000))
    for column in ("id", "author_id"):
        assert list(posts.filter(in_ids(column, long))) == list(posts.filter(in_ids(column, short))) != []
        assert list(posts.exclude(in_ids(column, long))) == list(posts.exclude(in_ids(column, short))) != []


@pytest.mark.parametrize("order", ["latest", "oldest"])
def test_a_window_holds_only_the_posts_of_a_single_author(order, monkeypatch):
    monkeypatch.setattr(thresholds, "FIRST_WINDOW", 3)
    monkeypatch.setattr(thresholds, "WINDOW_PER_POST", 0)
    author = MemberFactory()
    posts = [PostFactory(author=author, created_at=NOW.replace(year=year)) for year in (2000, 2001, 2030, 2031)]
    found = run(f"username:{author.username} order:{order}")
    assert found.page(2).posts == (posts if order == "oldest" else posts[::-1])[:2]
    assert [step.rule for step in found.plan] == ["window"]
