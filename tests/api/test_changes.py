"""The change feed over HTTP."""

import re

import pytest
import urllib3

from postsfilter.auth.tokens import create_token
from tests.docs.pages import blocks
from tests.helpers import actor, api_client
from tests.results.feed.helpers import KIM, PRIVATE, STAFF, Source

ROUTE = "/api/changes/"


@pytest.fixture
def source(db, tmp_path):
    source = Source(tmp_path).add_topic(1, [11, 12]).add_topic(2, [21], category=PRIVATE)
    source.import_all()
    return source


def test_it_gives_the_position_and_then_the_changes(source):
    client = api_client("kim")
    start = client.get(ROUTE).json()
    assert start == {"results": [], "cursor": start["cursor"], "has_more": False}
    assert re.fullmatch(r"[\w-]+", start["cursor"])
    source.set("post", 11, raw="Edited").set("post", 12, deleted=True).apply()
    post = client.get("/api/posts/11/?include_cooked=false").json()
    answer = client.get(ROUTE, {"cursor": start["cursor"], "include_cooked": "false"}).json()
    assert answer["results"] == [{"action": "upsert", "id": 11, "post": post}, {"action": "remove", "id": 12}]
    as_kim = api_client("ada").get(ROUTE, {"cursor": start["cursor"], "as": "kim", "limit": 1}).json()
    assert (len(as_kim["results"]), as_kim["has_more"]) == (1, True)


def test_refusals(source):
    client = api_client("kim")
    cursor = client.get(ROUTE).json()["cursor"]

    def refusal(client, **params):
        response = client.get(ROUTE, params)
        return f"{response.status_code} {response.json()['errors'][0]['message']}"

    for damaged in ("x", cursor[:-1], cursor[::-1], cursor + "!", "é" * len(cursor), cursor[:-4] + "===="):
        assert refusal(client, cursor=damaged).startswith("400 This cursor is damaged")
    for params in (
        {"cursor": ""},
        {"limit": 0},
        {"limit": 1001},
        {"q": "x"},
        {"cursor": cursor, "include_existing": 1},
    ):
        assert refusal(client, **params).startswith("400")
    assert refusal(api_client("sam"), cursor=cursor) == "400 This cursor belongs to another actor."
    assert refusal(api_client("anonymous")).startswith("401")
    assert refusal(client, **{"as": "ada"}).startswith("403")
    source.set("member", KIM, moderator=True).apply()
    assert refusal(client, cursor=cursor).startswith("410 What you may see has changed.")
    assert "410" in client.get("/api/schema/").json()["paths"][ROUTE]["get"]["responses"]


def test_the_query_time_limit_applies(source, settings):
    client = api_client("kim")
    settings.POSTSFILTER_QUERY_SECONDS = 1e-6
    assert client.get(ROUTE).status_code == 422


@pytest.mark.django_db(transaction=True)
def test_the_manuals_client_keeps_a_copy(source, live_server):
    names, posts, token = {}, {}, create_token(actor("kim"))
    exec(next(block for block in blocks("api.md", "python") if "catch_up" in block), names)

    def catch_up(cursor):
        # The module's own pool would keep a server thread, and its database connection, alive after the test.
        with urllib3.PoolManager() as pool:
            names["urllib3"] = pool
            return names["catch_up"](live_server.url, token, posts, cursor)

    source.add_topic(3, range(100, 160)).apply()
    cursor = catch_up(None)
    assert posts.keys() == {11, 12, *range(100, 160)}
    source.set("topic", 3, category=PRIVATE).set("post", 11, raw="Edited").apply()
    cursor = catch_up(cursor)
    assert {post_id: post["raw"] for post_id, post in posts.items()} == {11: "Edited", 12: "Text"}
    source.set("group", STAFF, members=[KIM]).set("post", 12, deleted=True).apply()
    catch_up(cursor)
    assert posts.keys() == {11, 21, *range(100, 160)}
