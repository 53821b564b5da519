"""On every route, an actor's answers are the same whether or not what they may not see exists."""

import re

import pytest
from django.urls import resolve

from postsfilter import urls
from postsfilter.api import urls as api_urls
from postsfilter.auth.tokens import create_token
from postsfilter.extensions import registry
from postsfilter.models import Member, Post, Topic
from postsfilter.testing.factories import (
    CategoryFactory,
    GroupFactory,
    PostFactory,
    SavedFilterFactory,
    TagFactory,
    TopicFactory,
)
from tests.helpers import actor, browser_client

pytestmark = pytest.mark.usefixtures("forum")

ID = 5000
QUERIES = [
    *("", "keywords:secret", "-topic_keywords:secret", "tag:secret OR group:secret OR category:secret", "tag:*"),
    *(
        "tag:secre group:secre category:secre",
        "saved:secret saved:secre",
        f"topic:{ID},1 status:noreplies",
        "solved:yes",
    ),
]
FILTERING = [
    "/",
    "/api/posts/",
    "/api/topics/",
    "/api/posts/count/",
    "/api/posts/stats/",
    "/totals/count/",
    "/totals/stats/",
    "/api/posts/export/",
    "/api/filters/validate/",
]
_ARGUMENTS = {"move": {"category": "dev"}, "edit": {"raw": "x"}, "assign": {"member": "mod"}}
REQUESTS = [
    *(("get", route, {"q": query}) for route in FILTERING for query in QUERIES),
    *(
        ("get", "/api/filters/complete/", {"q": f"{key}:s"})
        for key in ("tag", "group", "category", "saved", "assigned_to")
    ),
    *(("get", f"/api/filters/{key}/values/", {}) for key in ("tag", "group", "category", "saved", "assigned_to")),
    *(("get", f"/api/posts/{ID + offset}/", {}) for offset in range(6)),
    *(("get", f"/api/topics/{topic_id}/", {}) for topic_id in (1, *range(ID, ID + 4))),
    *(("get", "/", {"q": text, "show": "topics"}) for text in ("", "secret zebra", "#secret")),
    ("get", "/api/topics/", {"search": "secret zebra"}),
    *(("get", f"/t/slug/{place}", {}) for place in (ID, f"{ID}/1", ID + 1, 1, "1/90", "1/91")),
    *(
        ("get", route, {})
        for route in ("/api/filters/", "/api/schema/", "/api/docs/", "/api/saved-filters/", "/saved/", "/settings/")
    ),
    *(
        ("get", "/api/posts/summary/", {"q": "after:2026-06 before:2100", "compare": "previous", "group_by": group_by})
        for group_by in ("category", "tag")
    ),
    *(("get", f"/dashboard/{part}", {}) for part in ("", f"cards/saved-{ID}/")),
    ("post", f"/dashboard/saved/{ID}/", {}),
    ("get", "/api/changes/", {}),
    ("get", "/api/changes/", {"include_existing": "true", "limit": 1000}),
    *(("get", route, {}) for route in ("/people/", "/connect/", "/login/forum/", "/login/forum/done/")),
    ("post", "/hooks/discourse/", {"topic": {"id": ID}}),
    ("get", "/export/", {"q": "keywords:secret", "format": "csv"}),
    *((method, f"/api/saved-filters/{ID}/", {}) for method in ("get", "patch", "delete")),
    ("post", f"/saved/{ID}/", {}),
    ("post", f"/saved/{ID}/follow/", {}),
    *(("get", f"/{route}/{ID}/", {}) for route in ("feeds", "unsubscribe")),
    ("post", "/settings/tokens/1/revoke/", {}),
    ("post", "/api/topics/", {"title": "T", "raw": "x", "category": "secret"}),
    ("post", "/api/topics/", {"title": "T", "raw": "x", "tags": ["secret"]}),
    ("post", f"/api/topics/{ID}/replies/", {"raw": "x"}),
    ("post", "/api/topics/1/replies/", {"raw": "x", "reply_to_post_number": 90}),
    ("post", f"/api/topics/{ID}/tags/", {"add": ["bug"]}),
    *(
        ("post", f"/api/{action.target}s/{ID + offset}/{action.name}/", _ARGUMENTS.get(action.name, {}))
        for action in registry.actions.values()
        for offset in (0, 4)
    ),
    ("post", "/api/topics/1/move/", {"category": "secret"}),
    ("post", "/api/topics/1/assign/", {"group": "secret"}),
    ("post", "/api/topics/tags/", {"topic_ids": [ID, ID + 1], "remove": ["secret"]}),
]


def add_secrets():
    ada = Member.objects.get(username="ada")
    category, open_topic = CategoryFactory(name="Secret", readers=[]), Topic.objects.get(pk=1)
    open_topic.tags.add(TagFactory(name="secret", readers=[]))
    GroupFactory(name="secret", members=[ada], visibility="staff")
    for offset, fields in enumerate(
        [{"category": category}, {"listed": False}, {"kind": "draft"}, {"kind": "message"}]
    ):
        PostFactory(
            raw="secret",
            topic=TopicFactory(title="Secret", tags=["bug"], id=ID + offset, **fields),
            id=ID + offset,
            author=ada,
        )
    PostFactory(raw="secret", topic=open_topic, id=ID + 4, number=90, reply_to=1, whisper=True, author=ada)
    PostFactory(raw="secret", topic=open_topic, id=ID + 5, number=91, reply_to=1, hidden=True, author=ada)
    SavedFilterFactory(id=ID, name="secret", owner=ada)
    create_token(actor("ada"), "secret")


def answers(client):
    found = {}
    for method, route, data in REQUESTS:
        options = {} if method == "get" else {"content_type": "application/json"}
        response = getattr(client, method)(route, data, **options)
        # These differ at each request.
        text = re.sub(
            r'(nonce|token|csrfmiddlewaretoken" value)="[^"]*"|cursor(=|":")[^&"]*', "", response.getvalue().decode()
        )
        found[method, route, str(data)] = (response.status_code, text)
    return found


@pytest.mark.parametrize("name", ["anonymous", "sam"])
def test_hidden_things_change_no_answer(name, settings):
    settings.POSTSFILTER_PUBLIC = True
    client = browser_client(name)
    before = answers(client)
    add_secrets()
    after = answers(client)
    assert [request for request in before if before[request] != after[request]] == []
    assert Post.objects.filter(raw="secret").count() == 6


def test_they_do_change_an_admins():
    client = browser_client("ada")
    before = client.get("/api/posts/stats/").json()
    add_secrets()
    assert client.get("/api/posts/stats/").json() != before


def test_every_route_is_tried():
    names = {getattr(route, "name", None) for route in (*urls.urlpatterns, *api_urls.urlpatterns)} - {None}
    assert {resolve(route).url_name for _, route, _ in REQUESTS} == names
