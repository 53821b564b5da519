import random
from datetime import timedelta

import pytest

from postsfilter import NotFound, similar_topics
from postsfilter.query import describe_query
from postsfilter.query.ranking import limits
from postsfilter.testing.factories import CategoryFactory, MemberFactory, PostFactory
from postsfilter.text import meaning
from postsfilter.text.meaning import neighbours, setup
from tests import naive_model
from tests.helpers import NOW, browser_client, ids, output_of, run
from tests.workflows.helpers import listing, new_topic, node, run_chain, succeeding

WORDS = ["phone", "mobile", "build", "compile", "beer", "ale", "cable", "robot", "zebra", "quartz"]


def post(raw, **fields):
    return PostFactory(raw=raw, **{"topic__title": ""} | fields)


def random_posts(rng, count, **fields):
    texts = (" ".join(rng.choices(WORDS, k=rng.randint(1, 4))) for _ in range(count))
    return [post(text, created_at=NOW - timedelta(hours=rng.randrange(40)), **fields) for text in texts]


def paged(query, size=4):
    found, cursor = [], None
    while True:
        page = run(query).page(size, cursor)
        found += [each.pk for each in page.posts]
        if not (cursor := page.next_cursor):
            return found


def test_the_terms_and_the_blend_are_those_of_the_naive_model(server):
    posts = random_posts(random.Random(1), 30)
    output_of("embed")
    closeness = {each.pk: naive_model.cosine(server.embed(each.raw), server.embed("phone build")) for each in posts}
    close = {pk for pk, value in closeness.items() if value >= 0.4}
    assert 5 < len(close) < 25
    term = 'about:"phone build"'
    assert set(ids(term)) == set(paged(term)) == set(ids(f"topic_has:({term})")) == close
    assert set(ids(f"-{term}")) == set(paged(f"-{term}")) == closeness.keys() - close
    assert run(term).count() == len(close)
    scores = naive_model.bm25({each.pk: ("", each.raw) for each in posts}, ["phone", "robot"])
    matches = close | {pk for pk, score in scores.items() if score}
    blend = {pk: 0.3 * scores[pk] / max(scores.values()) + 0.7 * closeness[pk] for pk in matches}
    ranked = ids(query := f"(keywords:phone,robot OR {term}) order:relevance")
    assert [blend[pk] for pk in ranked] == pytest.approx(sorted(blend.values(), reverse=True), abs=0.005)
    assert paged(query) == ranked
    assert (
        describe_query(run(f"{term} similar_to:1")) == "Posts about “phone build” and similar to post 1; newest first."
    )


@pytest.mark.parametrize("rows_tried", [0, 1_000])
def test_hidden_posts_take_no_place_among_the_nearest(server, monkeypatch, rows_tried):
    monkeypatch.setattr(neighbours, "MAX_COMPARED", 10)
    monkeypatch.setattr(neighbours, "_MAX_ROWS_TRIED", rows_tried)
    for name, size in {"SMALL_FORUM": 5, "NEWEST": 3, "CLOSEST": 2, "WITH_RARE_KEYWORDS": 2}.items():
        monkeypatch.setattr(limits, name, size)
    random_posts(random.Random(2), 24)
    output_of("embed")
    queries = ['about:"phone build" order:relevance', "(about:beer OR keywords:zebra,robot) order:relevance"]
    before = [(paged(query), run(query).warnings) for query in queries]
    assert "compared only the 10 likeliest" in before[0][1][0].message
    assert [sorted(found) for found, _ in before] == [sorted(ids(f"{query} order:latest")) for query in queries]
    private = CategoryFactory(readers=[])
    for fields in ({"whisper": True}, {"hidden": True}, {"topic__category": private}) * 4:
        post("phone build", **fields)
    output_of("embed")
    post("beer, which has no vector yet", whisper=True)
    assert [(paged(query), run(query).warnings) for query in queries] == before


def test_a_hidden_post_is_like_a_missing_one(server):
    original, copy, whisper = post("phone build"), post("mobile compile"), post("phone build", whisper=True)
    output_of("embed")
    assert ids(f"similar_to:{original.pk}") == [copy.pk]
    assert set(ids(f"similar_to:{whisper.pk}", "system")) == {original.pk, copy.pk}

    def observe():
        posts_filter = run(f"similar_to:{post_id} order:relevance")
        return posts_filter.errors, posts_filter.warnings, posts_filter.page().posts

    post_id = whisper.pk
    hidden = observe()
    whisper.delete()
    assert hidden == observe()
    assert hidden[1][0].message == f"No post has the id {post_id}, so it matches nothing."


def test_a_workflow_reads_the_post_that_it_compares_with(server):
    public, whisper = post("phone"), post("phone", whisper=True)
    post("mobile")
    output_of("embed")
    count = node("Count", "code", code="return {'count': len(items)}")

    def publish(source):
        posts = listing(query=f"similar_to:{source.pk}", order="relevance", actor_username="system")
        return run_chain(posts, count, new_topic())

    assert "allow_wider_audience" in publish(whisper).error
    assert publish(public).status == "success"
    assert "needs something to rank by" in run_chain(listing(order="relevance")).error


def test_the_controls_of_post_list(server):
    asked, near, _ = post("phone build"), post("mobile compile cable"), post("beer")
    output_of("embed")

    def listed(**parameters):
        return [item["post"]["id"] for item in succeeding(listing(order="relevance", **parameters))]

    assert listed(about="mobile compile") == [asked.pk, near.pk]
    assert listed(similar_to=[asked.pk]) == [near.pk]
    assert "gave nothing" in run_chain(listing(about="{{ '' }}")).error


def test_similar_topics(server):
    private = CategoryFactory(readers=[])
    asked, near, nearest = post("phone build"), post("phone build cable"), post("mobile compile")
    post("beer")
    secret = post("phone build", topic__category=private)
    client = browser_client(MemberFactory().username)
    assert "Similar topics" not in client.get(asked.forum_path).text
    output_of("embed")
    assert similar_topics(asked.topic_id) == [nearest.topic, near.topic]
    with pytest.raises(NotFound):
        similar_topics(secret.topic_id)
    panel = client.get(asked.forum_path).text.partition("Similar topics")[2]
    assert [f"/{each.topic_id}/1" in panel for each in (nearest, near, secret)] == [True, True, False]
    duplicates = client.get(client.get(asked.forum_path).context["duplicates_link"]).context["posts"]
    assert [each["id"] for each in duplicates] == [nearest.pk, near.pk]
    server.answer = lambda _: (500, {})
    assert "cannot be looked up" in client.get(post("not embedded").forum_path).text


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "did not answer"),
        ((401, {"error": "secret"}), "status 401"),
        ((200, {"data": []}), "one embedding for each text"),
        ((200, "text"), "one embedding for each text"),
        ((200, {"data": [{"index": 0, "embedding": [0] * 200}]}), "one embedding for each text"),
        ((200, {"data": [{"index": 0, "embedding": [1, 2]}]}), "embed --rebuild"),
    ],
)
def test_a_failing_server_is_an_error(server, answer, message):
    output_of("embed")
    server.answer = lambda _: answer
    (error,) = run("-about:phone").errors
    assert message in error.message


def test_limits_and_what_is_needed(server, monkeypatch):
    assert "Run: postsfilter embed" in run("about:phone").errors[0].message
    assert not meaning.is_available()
    post("phone")
    output_of("embed")
    assert meaning.is_available()
    assert "2,000 characters" in run(f"about:{'x' * 2001}").errors[0].message
    assert not run("about:a,b,c OR about:a,d,e").errors
    assert "at most 5" in run("about:a,b,c topic_has:(about:d,e similar_to:1)").errors[0].message
    monkeypatch.setattr(setup, "_has_module", lambda _: False)
    assert not meaning.is_available()
    for query in ("about:phone", "similar_to:1"):
        assert "django-postsfilter[meaning]" in run(query).errors[0].message
