import pytest

from tests import naive_model as naive
from tests.helpers import api_client, ids

pytestmark = pytest.mark.usefixtures("forum")


def pages(client, route, **params):
    yield (page := client.get(route, params).json())
    while page["next"]:
        yield (page := client.get(page["next"]).json())


def test_topics_are_paged_with_the_filters_of_posts():
    listed = pages(api_client("sam"), "/api/topics/", q="order:likes", tags="bug", limit=2, include_raw="false")
    topics = [topic for page in listed for topic in page["results"]]
    matches = [naive.POSTS[post_id]["topic"] for post_id in ids("tag:bug order:likes", "sam")]
    assert len(topics) > 2
    assert [(each["id"], each["match_count"]) for each in topics] == [
        (topic_id, matches.count(topic_id)) for topic_id in dict.fromkeys(matches)
    ]
    assert all(each["title"] == naive.TOPICS[each["id"]]["title"] and "raw" not in each["post"] for each in topics)


@pytest.mark.parametrize("name", ["sam", "ada"])
def test_a_thread_is_paged_by_number(name):
    thread = list(pages(api_client(name), "/api/topics/1/", limit=1))
    assert [post["id"] for page in thread for post in page["results"]] == ids("topic:1 order:oldest_topic", name)
    assert len(thread) > 1
    assert all(page["topic"] == thread[0]["topic"] for page in thread)


def test_mistakes_are_refused():
    client = api_client("sam")
    routes = ["/api/topics/?q=crash", "/api/topics/?cursor=x", "/api/topics/1/?q=tag:bug", "/api/topics/?search=tga:x"]
    assert [client.get(route).status_code for route in routes] == [400] * 4
    assert [client.get(f"/api/topics/{each}/").status_code for each in ("x", 9999)] == [404] * 2


def test_search_takes_plain_words_and_shows_the_query():
    client, params = api_client("sam"), {"search": "the zebra or banana?", "q": "likes:0 OR likes:>1", "limit": 2}
    listed = list(pages(client, "/api/posts/", **params))
    query = listed[0]["query"]
    assert "keywords:zebra,banana" in query
    assert query.endswith(" (likes:0 OR likes:>1) order:relevance")
    assert [post["id"] for page in listed for post in page["results"]] == ids(query, "sam") != []
    assert client.get("/api/topics/", params).json()["query"] == query
    checked = client.get("/api/filters/validate/", {"search": "zebra tga:bug"}).json()
    assert [error["fixed_query"] for error in checked["errors"]] == ["zebra tag:bug"]
