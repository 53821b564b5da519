"""Answers that do not wait for their totals. Thresholds are lowered, so that nothing depends on speed."""

import pytest
from bs4 import BeautifulSoup
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from postsfilter import PostsFilter
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.models import Post
from postsfilter.results import totals
from postsfilter.results.stats import compute_stats
from postsfilter.results.totals import TimeBudget, Total
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import PostFactory, TopicFactory
from tests.helpers import ENDLESS, api_client, browser_client, ids, run

pytestmark = pytest.mark.usefixtures("forum")

FRAGMENTS = ["/totals/count/", "/totals/stats/"]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(totals, "SMALL_FORUM_POSTS", 0)
    monkeypatch.setattr(totals, "BUDGET_SECONDS", 60)
    monkeypatch.setattr(totals, "PAGE_SECONDS", 60)


@pytest.fixture
def no_time(large, monkeypatch):
    monkeypatch.setattr(totals, "BUDGET_SECONDS", 0)


@pytest.fixture
def endless():
    with temporary_registration() as registry:
        registry.add_filter("endless", lambda values, context: Q(RawSQL(ENDLESS, [], BooleanField())))
        yield "endless:yes"


def soup(response, status=200):
    assert response.status_code == status
    return BeautifulSoup(response.content, "html.parser")


def test_a_count_is_exact_if_it_comes_in_time_and_else_a_true_bound(large, monkeypatch):
    known, exact = Total(2, is_exact=False), len(ids(""))
    monkeypatch.setattr(totals, "MAX_EXACT_COUNT", 30)
    assert TimeBudget().total(run(""), known) == Total(exact)

    def too_slow(found, count=PostsFilter.count):
        if found.limit == totals.MAX_EXACT_COUNT + 1:
            return count(found)
        raise QueryTimeout

    monkeypatch.setattr(PostsFilter, "count", too_slow)
    assert str(TimeBudget().total(run(""), known)) == "30+"
    assert TimeBudget().total(run("max_results:5"), known) == known
    monkeypatch.setattr(totals, "MAX_EXACT_COUNT", exact)
    assert TimeBudget().total(run(""), known) == Total(exact)


def test_a_slow_count_is_given_up_and_the_outer_limit_still_holds(large, endless, monkeypatch):
    monkeypatch.setattr(totals, "BUDGET_SECONDS", 0.05)
    with time_limit(60):
        assert str(TimeBudget().total(run(endless), Total(25, is_exact=False))) == "25+"
        assert ids("")

    def after_an_inner_limit():
        with time_limit(60):
            ids("")
        run(endless).count()

    for read in (after_an_inner_limit, time_limit(60)(run(endless).count)):
        with pytest.raises(QueryTimeout, match=r"0\.1 seconds"), time_limit(0.1):
            read()


def test_the_fragments_hold_what_the_whole_page_would(no_time):
    client, asked = browser_client("ada"), {"q": "likes:>=0", "as": "sam"}
    first = soup(client.get("/", asked))
    chart = first.find(id="chart")
    assert (first.find(id="count").text, len(first.select(".posts > li")), chart["aria-busy"]) == (
        "25+ posts",
        25,
        "true",
    )
    whole = soup(client.get(chart.noscript.a["href"]))
    assert whole.find(id="count").text == f"{len(ids('likes:>=0', 'sam'))} posts"
    assert soup(client.get(chart["data-count-from"])).span == whole.find(id="total")
    parts = soup(client.get(chart["data-stats-from"])).find_all(recursive=False)
    assert parts == [whole.find(id=name) for name in ("total", "chart", "facets")]


def test_only_a_first_page_that_is_the_last_gives_the_count(no_time):
    client = browser_client("sam")
    few = soup(client.get("/", {"q": "max_results:3"}))
    assert (few.find(id="count").text, few.find(id="chart")["data-count-from"]) == ("3 posts", "")
    following = soup(client.get("/", {"q": "max_results:26"})).find(rel="next")["href"]
    assert soup(client.get(following)).find(id="count").text == "1+ posts"
    assert soup(client.get("/", {"q": "keywords:numbat"})).find(id="chart") is None


def test_few_matches_in_a_large_forum_come_whole(large):
    assert soup(browser_client("sam").get("/")).select("#chart a rect")


@pytest.mark.parametrize("route", FRAGMENTS)
def test_a_fragment_tells_nothing_of_what_is_hidden(route):
    sam, ada = browser_client("sam"), browser_client("ada")
    open_post = PostFactory()
    before, admins_before = sam.get(route).content, ada.get(route).content
    PostFactory(topic=TopicFactory(category_id=7))
    PostFactory(topic=open_post.topic, whisper=True)
    assert sam.get(route).content == before
    assert ada.get(route).content != admins_before
    assert soup(ada.get(route, {"as": "sam"})).span == soup(sam.get(route)).span
    assert sam.get(route, {"as": "ada"}).status_code == 403
    assert browser_client("anonymous").get(route).status_code == 302


def test_a_hidden_tag_on_an_open_topic_is_no_facet():
    PostFactory(raw="numbat", topic=TopicFactory(tags=["legal-hold"]))
    for name, is_shown in (("sam", False), ("ada", True)):
        assert ("legal-hold" in soup(browser_client(name).get(FRAGMENTS[1], {"q": "keywords:numbat"})).text) == is_shown


@pytest.mark.parametrize("route", FRAGMENTS)
def test_a_fragment_is_refused_as_a_page_is(route, endless, settings):
    client = browser_client("sam")
    assert "categroy" in soup(client.get(route, {"q": "categroy:x"}), 400).select_one("[data-reason]").text
    assert client.get(route, {"tag": "bug"}).status_code == 400
    settings.POSTSFILTER_QUERY_SECONDS = 0.05
    assert "time limit" in soup(client.get(route, {"q": endless}), 422).select_one("[data-reason]").text
    settings.POSTSFILTER_REQUESTS_PER_MINUTE = 3
    assert client.get(route).status_code == 429


def preview(quick, **parameters):
    node = {"name": "Posts", "type": "action:post", "parameters": {"operation": "list", **parameters}}
    body = {"node": node, "quick": quick}
    return api_client("ada").post("/api/workflows/preview/", body, content_type="application/json").json()["list"]


def test_a_quick_preview_leaves_open_what_it_has_not_checked(no_time):
    quick, whole = preview(True), preview(False)
    assert (quick["matches"], quick["matches_exact"], quick["count_exact"]) == (20, False, False)
    assert (quick["restricted"], quick["posts"]) == (None, whole["posts"])
    assert (whole["matches"], whole["matches_exact"]) == (len(ids(whole["query"], "system")), True)
    assert whole["restricted"]
    assert preview(False, actor_username="anonymous")["restricted"] == []


def test_a_quick_preview_does_not_wait_even_for_its_posts(large, endless, monkeypatch):
    monkeypatch.setattr(totals, "PAGE_SECONDS", 0.05)
    quick = preview(True, query=endless)
    assert (quick["matches"], quick["matches_exact"], quick["count_exact"]) == (0, False, False)
    assert (quick["restricted"], quick["posts"]) == (None, [])


@pytest.mark.parametrize("query", ["", "tag:bug", "max_results:5", "max_results:40"])
@pytest.mark.parametrize(("limit", "offset"), [(200, 0), (3, 0), (30, 10), (200, 10), (200, 130), (200, 999)])
def test_on_a_small_forum_a_quick_preview_is_whole(query, limit, offset):
    quick = preview(True, query=query, max_results=limit, offset=offset)
    assert quick["matches"] == len(ids(quick["query"], "system"))
    assert quick["count"] == len(ids(quick["query"], "system", limit=limit, offset=offset))
    assert (quick["matches_exact"], quick["count_exact"], quick["restricted"] is None) == (True, True, False)


def test_a_long_list_has_the_same_restrictions_as_a_short_one(monkeypatch):
    short = preview(False)["restricted"]
    monkeypatch.setattr("postsfilter_workflows.api.previews._SHORT_LIST_SIZE", 21)
    assert preview(False)["restricted"] == short


@pytest.mark.parametrize("limit", ["", " max_results:9"])
def test_statistics_of_the_most_deeply_nested_queries(limit):
    for depth in (2, 3, 15):
        query = "topic_keywords:zebra tag:bug+urgent"
        for _ in range(depth):
            query = f"-likes:3 (-topic_keywords:small OR {query})"
        assert compute_stats(run(query + limit, "sam")).count == len(ids(query + limit, "sam"))


def test_a_preview_of_one_post_per_topic_counts_both():
    shown = preview(False, one_per_topic=True, post_type="all", offset=2)
    matches = ids("", "system")
    topics = set(Post.objects.filter(pk__in=matches).values_list("topic_id", flat=True))
    assert (shown["matches"], shown["count"], shown["count_exact"]) == (len(matches), len(topics) - 2, True)
