import pytest

from postsfilter.models import Post
from tests.helpers import api_client, ids

pytestmark = pytest.mark.usefixtures("forum")


def send(name, route, body, method="post"):
    response = getattr(api_client(name), method)(f"/api/{route}", body, content_type="application/json")
    return response.status_code, response.json() if response.content else None


@pytest.fixture
def topic_id(forum):
    status, post = send("sam", "topics/", {"title": "Quokka", "raw": "*Hi*", "category": 2, "tags": ["bug"]})
    assert (status, post["cooked"], post["username"], post["tags"]) == (201, "<p><em>Hi</em></p>\n", "sam", ["bug"])
    return post["topic_id"]


def test_reply(topic_id):
    status, post = send("kim", f"topics/{topic_id}/replies/", {"raw": "wombat", "reply_to_post_number": 1})
    assert (status, post["post_number"], ids("keywords:wombat")) == (201, 2, [post["id"]])


def test_tags(topic_id):
    assert send("sam", f"topics/{topic_id}/tags/", {"add": ["urgent"], "remove": ["bug"]})[1]["tags"] == ["urgent"]
    assert send("kim", f"topics/{topic_id}/tags/", {"add": ["bug"]})[0] == 403
    status, body = send("mod", "topics/tags/", {"topic_ids": [topic_id, 999], "add": ["bug"], "replace": ["noise"]})
    assert status == 200
    assert body["results"] == [
        {"topic_id": topic_id, "ok": True, "tags": ["noise"], "error": None},
        {"topic_id": 999, "ok": False, "tags": None, "error": "Topic not found."},
    ]


def test_saved_filters():
    status, saved = send("sam", "saved-filters/", {"name": "mine", "query": "tag:bug"})
    assert (status, saved["owner"], saved["shared"]) == (201, "sam", False)
    route = f"saved-filters/{saved['id']}/"
    assert send("sam", route, {"query": "tag:bug OR"}, "patch")[1]["errors"][0]["start"] == 8
    assert send("sam", route, {"shared": True}, "patch")[1]["query"] == "tag:bug"
    assert [each["name"] for each in api_client("kim").get("/api/saved-filters/").json()["results"]] == ["mine"]
    assert send("kim", route, None, "delete")[0] == 403
    assert send("sam", route, None, "delete") == (204, None)
    assert api_client("sam").get(f"/api/{route}").status_code == 404


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("topics/", {"title": "T", "raw": "x", "categroy": "staff"}, 400, "no field “categroy”"),
        ("topics/?category=staff", {"title": "T", "raw": "x"}, 400, "no parameter"),
        ("topics/?as=kim", {"title": "T", "raw": "x"}, 400, "no parameter"),
        ("topics/", {"title": "T"}, 400, "raw: This field is required"),
        ("topics/", {"title": "T", "raw": "\0"}, 400, "Null"),
        ("topics/", '{"title": "T", "raw": "\\ud800"}', 400, "urrogate"),
        ("topics/", {"title": "T", "raw": "x" * 3_000_000}, 413, "2,500,000 bytes"),
        ("topics/", "{", 400, "JSON"),
        ("topics/", "[" * 100_000, 400, "too deep"),
        ("topics/", [1], 400, "dictionary"),
        ("topics/1/tags/", {}, 400, "Give add, remove or replace"),
        ("topics/tags/", {"topic_ids": [2**63], "add": []}, 400, "topic_ids"),
    ],
    ids=range(12),
)
def test_a_refusal_names_its_cause_and_writes_nothing(route, body, status, cause):
    before = Post.objects.count()
    answer = send("ada", route, body)
    assert answer[0] == status
    assert cause in answer[1]["errors"][0]["message"]
    assert Post.objects.count() == before
