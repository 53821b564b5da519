import csv
import io
import json
from urllib.parse import urlencode

import pytest
from django.http import QueryDict

from postsfilter import posting, serialize_posts
from postsfilter.api import export
from postsfilter.api.filtersets import PostFilterSet
from tests.helpers import CASES, NOW, actor, api_client, ids, run

pytestmark = pytest.mark.usefixtures("forum")


def follow(client, url):
    post_ids = []
    while url:
        page = client.get(url).json()
        post_ids += [post["id"] for post in page["results"]]
        url = page["next"]
    return post_ids


# The filter's own conformance test has every case. Through the API, the quick run takes every fourth.
SAMPLED_CASES = [pytest.param(case, marks=pytest.mark.full if number % 4 else ()) for number, case in enumerate(CASES)]


@pytest.mark.parametrize("case", SAMPLED_CASES, ids=lambda case: ascii(case["query"][:60]))
def test_conformance_cursor_after_cursor(case, settings):
    settings.POSTSFILTER_PUBLIC = True
    url = "/api/posts/?" + urlencode({"q": case["query"], "now": NOW.isoformat()})
    for name, expected in case.get("ids", {}).items():
        assert follow(api_client(name), f"{url}&limit={len(expected) // 2 + 1}") == expected, name
    for name in case.get("invalid_for", ()):
        response = api_client(name).get(url)
        fragments = [error["fragment"] for error in response.json()["errors"]]
        assert (response.status_code, fragments) == (400, case.get("fragments", fragments))


def test_a_post_added_between_two_pages():
    client, expected = api_client("sam"), ids("", "sam")
    first = client.get("/api/posts/").json()
    posting.create_topic(actor("sam"), "New", "Text")
    assert len(first["results"]) == 50
    assert [post["id"] for post in first["results"]] + follow(client, first["next"]) == expected


@pytest.mark.parametrize(
    ("parameters", "query"),
    [
        ("q=tag:bug+OR+likes:>4&categories=support", "(tag:bug OR likes:>4) category:support"),
        ("exclude_tags=internal,noise&exclude_tags=bug&order=oldest", "-tag:internal,noise,bug order:oldest"),
        ("categories=support&include_subcategories=false", "category:=support"),
        ('category="Café, Q%26A",dev', 'category:"Café, Q&A",dev'),
        (
            "created_after=2026-06-01&updated_since=2026-06-10&max_results=3",
            "after:2026-06-01 updated_after:2026-06-10 max_results:3",
        ),
        ("exclude_categories=support&include_subcategories=false", "-category:=support"),
        ("keywords=this+OR+that", 'keywords:"this OR that"'),
        ("assigned_to=sam", "assigned_to:sam"),
    ],
)
def test_plain_parameters_are_anded_as_a_tree(parameters, query):
    client, expected = api_client("mod"), ids(query, "mod")
    assert expected
    assert follow(client, f"/api/posts/?{parameters}&limit=7") == expected
    assert client.get(f"/api/posts/count/?{parameters}").json() == {"count": len(expected)}
    assert client.get(f"/api/posts/stats/?{parameters}").json()["count"] == len(expected)
    assert [post.pk for post in PostFilterSet(QueryDict(parameters), guardian=actor("mod")).qs] == expected


def test_a_bad_query():
    response = api_client("sam").get("/api/posts/", {"q": "tag:bug -categroy:staff"})
    error = {"message": "There is no filter “categroy”.", "fragment": "-categroy:staff", "start": 8, "end": 23}
    assert (response.status_code, response.json()) == (400, {"errors": [error | {"suggestion": "category:"}]})


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("posts/?exclude_tgas=x", 400, "no parameter “exclude_tgas”"),
        ("posts/?assigned_to=sam", 400, "no parameter"),
        ("posts/count/?limit=5", 400, "no parameter"),
        ("posts/?exclude_tags=", 400, "needs a value"),
        ("posts/?tags=a,", 400, "needs a value"),
        ('posts/?tags="a', 400, "never closed"),
        ("posts/?q=tag:a&q=tag:b", 400, "only once"),
        ("posts/?q=tag:%00", 400, "NUL"),
        ("posts/export/?tags=%00", 400, "NUL"),
        ("filters/complete/?q=tag:%00", 400, "Null"),
        ("posts/?limit=1001", 400, "1000"),
        ("posts/?limit=0", 400, "limit"),
        ("posts/?include_subcategories=maybe", 400, "boolean"),
        ("posts/?q=category:support&include_subcategories=false", 400, "category:=NAME"),
        ("posts/?cursor=forged", 400, "cursor"),
        ("posts/?now=soon", 400, "ISO 8601"),
        ("posts/stats/?timezone=Mars", 400, "time zone"),
        ("posts/?" + "tag=a&" * 5001, 400, "exceeded"),
        ("posts/" + "9" * 5000 + "/", 404, "too large"),
        ("nosuch/", 404, "no such route"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause(path, status, cause):
    response = api_client("sam").get(f"/api/{path}")
    assert response.status_code == status
    assert cause in response.json()["errors"][0]["message"]


def test_every_route_gives_the_one_serializers_posts(monkeypatch):
    monkeypatch.setattr(export, "PAGE_SIZE", 7)
    client, expected = api_client("sam"), serialize_posts(run("", "sam").search(), actor("sam"))
    assert client.get("/api/posts/?limit=1000").json()["results"] == expected
    assert client.get(f"/api/posts/{expected[0]['id']}/").json() == expected[0]
    lines = client.get("/api/posts/export/?format=jsonl").getvalue().splitlines()
    assert list(map(json.loads, lines)) == expected
    rows = csv.DictReader(io.StringIO(client.get("/api/posts/export/").getvalue().decode()))
    assert [(int(row["id"]), row["post_url"]) for row in rows] == [(post["id"], post["post_url"]) for post in expected]


def test_warnings_reach_every_answer():
    client = api_client("sam")
    for route in ("posts/", "posts/count/", "posts/stats/", "filters/validate/"):
        assert client.get(f"/api/{route}?exclude_tags=urgnet").json()["warnings"][0]["fragment"] == "tags:urgnet"
    assert client.get("/api/posts/export/?q=-tag:urgnet")["PostsFilter-Warnings"] == "1"


@pytest.mark.parametrize("query", ["", "tag:bug OR likes:>4", "after:2026-06-10", "order:likes max_results:20"])
def test_each_statistic_is_the_count_of_its_query(query):
    stats = api_client("sam").get("/api/posts/stats/", {"q": query, "timezone": "Asia/Tokyo"}).json()
    for group in ("over_time", "categories", "tags", "authors"):
        assert stats[group]
        for entry in stats[group]:
            assert run(entry["query"], "sam", timezone="Asia/Tokyo").count() == entry["count"], entry


def test_validation():
    client = api_client("sam")
    good = client.get("/api/filters/validate/", {"q": "TAG: bug or likes:1"}).json()
    assert (good["valid"], good["canonical"]) == (True, "tag:bug OR likes:1")
    assert [token["kind"] for token in good["tokens"]] == ["key", "value", "operator", "key", "value"]
    bad = client.get("/api/filters/validate/", {"q": "(tag:bug"})
    assert (bad.status_code, bad.json()["valid"], bad.json()["description"]) == (200, False, None)


def test_a_parameter_may_hold_a_query_about_other_posts():
    client = api_client("sam")
    found = follow(client, "/api/posts/?" + urlencode({"exclude_topic_has": "username:kim,lee post_type:reply"}))
    assert found == ids("-topic_has:(username:kim,lee post_type:reply)", "sam") != ids("", "sam")
    for text in ("", "tag:bug) OR (likes:0", "tga:bug", "order:likes"):
        response = client.get("/api/posts/", {"q": "likes:0", "topic_has": text})
        assert (response.status_code, response.json()["errors"][0]["start"]) == (400, None)
