import re
from urllib.parse import parse_qs, urlsplit

import pytest
from bs4 import BeautifulSoup
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from postsfilter.models import Group, Post
from postsfilter.results import totals
from postsfilter.saved_filters import create_saved_filter, delete_saved_filter
from postsfilter.testing import temporary_registration
from tests.helpers import ENDLESS, actor, browser_client, run

pytestmark = pytest.mark.usefixtures("forum")

JUNE = {"until": "2026-06-15", "days": 7}


def get(client, address="/dashboard/", status=200, **parameters):
    response = client.get(address, parameters)
    assert response.status_code == status
    return BeautifulSoup(response.content, "html.parser")


def titles(page):
    return [heading.text for heading in page.find(id="saved-filters").find_all("h3")]


def test_each_figure_opens_as_many_posts_as_it_says():
    create_saved_filter(actor("kim"), "Liked", "likes:>0 OR tag:bug max_results:1")
    client = browser_client("kim")
    page = get(client, until="2025-12-31", days=365, replied_by="-username:sam")
    claims = {}
    parts = [*page.find_all(["dd", "svg"]), page.find(class_="rising"), page.find(id="card-newcomers").ul]
    for link in (link for part in parts for link in part.find_all("a")):
        count = (link.find("title") or link.strong.find_next_sibling("span", class_=False) or link.strong).text
        claims[link["href"]] = int(re.findall(r"\d+", count)[-1])
    queries = {link: parse_qs(urlsplit(link).query)["q"][0] for link in claims}
    assert {link: run(query, "kim").search().count() for link, query in queries.items()} == claims
    assert sum(map(bool, claims.values())) > 25
    link = page.find(id="card-unanswered").dd.a["href"]
    assert get(client, link).select_one("#count").text.split()[0] == str(claims[link])


def test_the_period_ends_at_the_newest_post_that_the_viewer_sees():
    Post.objects.update(created_at="2020-02-03T10:00Z")
    Post.objects.filter(whisper=True).update(created_at="2020-05-06T10:00Z")
    admin = browser_client("ada")
    assert "7 Apr 2020 to 6 May 2020" in get(admin).select_one("#period").text
    page = get(admin, **{"as": "sam"})
    assert "5 Jan 2020 to 3 Feb 2020" in page.select_one("#period").text
    assert "newest post that you may see, not today" in page.select_one("#period").text
    assert page.find(id="card-activity").strong.text == str(run("", "sam").count())
    assert all("as=sam" in link["href"] for card in page.select(".figures") for link in card.find_all("a"))
    get(browser_client("sam"), status=403, **{"as": "ada"})


def test_an_empty_forum_says_so():
    Post.objects.update(deleted=True)
    assert "no posts to sum up" in get(browser_client("ada")).text


def test_a_person_chooses_which_saved_filters_show():
    own = create_saved_filter(actor("kim"), "Own", "after:2030")
    shared = create_saved_filter(actor("sam"), "Shared", "tag:bug", shared=True)
    private = create_saved_filter(actor("sam"), "Private", "")
    client = browser_client("kim")
    page = get(client, **JUNE)
    assert (titles(page), "Its own dates lie outside this period" in page.text) == (["Own"], True)
    for _ in range(2):
        response = client.post(f"/dashboard/saved/{shared.pk}/?days=7", {"show": ""})
    assert response.url == "/dashboard/?days=7#saved-filters"
    client.post(f"/dashboard/saved/{own.pk}/", {"hide": ""})
    assert titles(get(client, **JUNE)) == ["Shared"]
    assert client.post(f"/dashboard/saved/{private.pk}/", {"show": ""}).status_code == 404
    get(client, f"/dashboard/cards/saved-{private.pk}/", status=404)
    delete_saved_filter(actor("sam"), shared.pk)
    assert titles(get(client, **JUNE)) == []


def test_a_large_forum_gets_the_same_cards_later(monkeypatch):
    create_saved_filter(actor("kim"), "Bugs", "tag:bug")
    client = browser_client("kim")
    at_once = {card["id"]: card for card in get(client, **JUNE).select(".figures")}
    monkeypatch.setattr(totals, "SMALL_FORUM_POSTS", 0)
    page = get(client, **JUNE)
    addresses = {card["data-card-from"] for card in page.select(".figures")}
    assert (len(addresses), page.find_all("dl")) == (4, [])
    assert {card["id"]: card for each in addresses for card in get(client, each).select(".figures")} == at_once


def test_a_slow_card_stops_at_the_time_limit(settings):
    settings.POSTSFILTER_QUERY_SECONDS = 0.2
    with temporary_registration() as registry:
        registry.add_filter("endless", lambda values, context: Q(RawSQL(ENDLESS, [], BooleanField())))
        client = browser_client("kim")
        page = get(client, "/dashboard/cards/overall/", q="endless:yes", **JUNE)
        assert ["time limit" in card.text for card in page.select(".figures")] == [True] * 3
        assert client.get("/api/posts/summary/", {"q": "endless:yes"}).status_code == 422


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"days": "8"}, "The period must be one of"),
        ({"until": "soon"}, "must be a date"),
        ({"until": "0001-01-01"}, "must be in the years"),
        ({"q": "grop:x"}, "Posts: There is no filter"),
        ({"replied_by": "order:likes"}, "Replies by: an order or limit has no meaning here"),
        ({"q": "max_results:5"}, "Posts: an order or limit has no meaning here"),
        ({"replied_by": "sam nobody_at_all"}, "No group or member is called “nobody_at_all”"),
        ({"replied_by": "sam " * 51}, "at most 50 names"),
        ({"replied_by": ","}, "Replies by: "),
        ({"dais": "7"}, "There is no parameter"),
    ],
)
def test_bad_input_shows_no_figures(parameters, message):
    for address in ("/dashboard/", "/dashboard/cards/overall/"):
        page = get(browser_client("kim"), address, status=400, **parameters)
        assert (message in page.text, page.select(".figures")) == (True, [])


@pytest.mark.parametrize(
    ("field", "text", "query"),
    [
        ("q", "the", "keywords:the"),
        ("q", "tag:bug order:likes", "tag:bug"),
        ("replied_by", "staff", "group:staff"),
        ("replied_by", "kim, staff", "username:kim OR group:staff"),
    ],
)
def test_the_fields_take_plain_words_and_names(field, text, query):
    client = browser_client("ada")
    typed, written = (get(client, **JUNE, **{field: each}) for each in (text, query))
    assert typed.select("dl") == written.select("dl") != get(client, **JUNE).select("dl")
    assert (f"read as {query}" in typed.text, "read as" in written.text) == (":" not in text, False)


def test_a_hidden_group_is_refused_like_a_missing_one():
    hidden = Group.objects.exclude(pk__in=actor("kim").groups()).first()
    client = browser_client("kim")
    refusal = get(client, status=400, replied_by=hidden.name).select_one("[role=alert]").text
    hidden.delete()
    assert get(client, status=400, replied_by=hidden.name).select_one("[role=alert]").text == refusal


def test_one_click_counts_only_the_staffs_replies():
    client = browser_client("ada")
    link = get(client).select_one("#card-unanswered .repliers a")["href"]
    assert link == "/dashboard/?days=30&replied_by=group%3Astaff"
    note = get(client, link).select_one("#card-unanswered .repliers")
    assert (note.code.text, note.a["href"]) == ("group:staff", "/dashboard/?days=30")
    Group.objects.all().delete()
    assert get(client).select_one("#card-unanswered .repliers a")["href"] == "#replied-by"


def test_the_form_fixes_the_last_day_only_if_it_was_chosen():
    client = browser_client("kim")
    assert [get(client, **chosen).find(id="until")["value"] for chosen in ({}, JUNE)] == ["", "2026-06-15"]


def test_a_private_filter_does_not_change_a_shared_card():
    create_saved_filter(actor("sam"), "Inner", "tag:bug", shared=True)
    outer = create_saved_filter(actor("sam"), "Outer", "topic_has:(saved:Inner)", shared=True)
    create_saved_filter(actor("kim"), "Inner", "")
    client, address = browser_client("kim"), f"/dashboard/cards/saved-{outer.pk}/"
    all_time = get(client, address, **JUNE).select("dd strong")[-1].text
    assert int(all_time) == run("topic_has:(tag:bug)", "kim").count() < run("", "kim").count()
    create_saved_filter(actor("kim"), "Outer", "")
    assert "has the same name" in get(client, address, **JUNE).text
