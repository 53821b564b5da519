"""Who is served, how often, and for how long."""

import re

import pytest
from django.contrib.auth.models import User
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL
from django.test import Client

from postsfilter.api.urls import urlpatterns
from postsfilter.auth.tokens import create_token
from postsfilter.models import ApiToken, Forum, Member
from postsfilter.testing import temporary_registration
from tests.helpers import ENDLESS, ROOT, actor, api_client, browser_client, ids

pytestmark = pytest.mark.usefixtures("forum")

ROUTES = ["/api/" + re.sub("<.*?>", "1", str(route.pattern)) for route in urlpatterns if route.name]


def count(client, query=""):
    response = client.get(f"/api/posts/count/?{query}")
    return response.json().get("count", response.status_code)


@pytest.mark.parametrize("route", ROUTES)
def test_without_a_login_nothing_is_served(route, settings):
    for method in ("get", "post", "patch", "delete", "options"):
        response = getattr(Client(), method)(route)
        assert (response.status_code, response["WWW-Authenticate"]) == (401, "Token")
    settings.POSTSFILTER_PUBLIC = "on"
    assert Client().post(route).status_code == 401


def test_public_serves_what_anonymous_sees_unless_the_forum_needs_a_login(settings):
    settings.POSTSFILTER_PUBLIC = True
    assert count(Client()) == len(ids(""))
    assert count(Client(headers={"Authorization": "Token wrong"})) == 401
    Forum.objects.update(login_required=True)
    assert count(Client()) == 401


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda: ApiToken.objects.all().delete(),
        lambda: Member.objects.update(deleted=True),
        lambda: Member.objects.filter(username="sam").update(user=User.objects.create(username="x", is_active=False)),
    ],
)
def test_a_token_is_hashed_and_ends_with_its_holder(withdraw):
    key = create_token(actor("sam"))
    assert key[12:] not in str(list(ApiToken.objects.values()))
    client = Client(headers={"Authorization": f"Token {key}"})
    assert count(client) == len(ids("", "sam"))
    withdraw()
    assert count(client) == 401


def test_a_session_needs_csrf_to_write():
    client = browser_client("sam", enforce_csrf_checks=True)
    request = {"path": "/api/topics/", "data": {"title": "T", "raw": "x"}, "content_type": "application/json"}
    assert "CSRF" in client.post(**request).json()["errors"][0]["message"]
    token = client.get("/").cookies["postsfilter_csrf"].value
    assert client.post(**request, headers={"X-CSRFToken": token}).status_code == 201


def test_only_an_admin_may_look_as_someone_else():
    assert count(api_client("ada"), "as=kim") == len(ids("", "kim"))
    assert count(api_client("system"), "as=anonymous") == len(ids(""))
    assert count(api_client("ada"), "as=nosuch") == count(api_client("ada"), "as=") == 400
    assert count(api_client("mod"), "as=kim") == count(api_client("mod"), "as=nosuch") == 403
    assert browser_client("mod").get("/?as=ada").status_code == 403


def test_requests_are_limited_for_each_client(settings):
    settings.POSTSFILTER_REQUESTS_PER_MINUTE = 3
    for client, route in ((api_client("sam"), "/api/filters/"), (browser_client("kim"), "/saved/")):
        responses = [client.get(route) for _ in range(4)]
        assert [response.status_code for response in responses] == [200, 200, 200, 429]
        assert 0 < int(responses[-1]["Retry-After"]) <= 60


def test_wrong_tokens_are_limited_too(settings):
    settings.POSTSFILTER_REQUESTS_PER_MINUTE = 2
    assert [count(Client(headers={"Authorization": "Token wrong"})) for _ in range(3)] == [401, 401, 429]


def test_refusals_have_an_order_and_count_against_the_limit(settings):
    settings.POSTSFILTER_REQUESTS_PER_MINUTE = 2
    anonymous, member = Client(), api_client("sam")
    huge = {"CONTENT_LENGTH": "9" * 5000}
    assert [anonymous.get("/api/workflows/?no=1", **huge).status_code for _ in range(3)] == [401, 401, 429]
    assert [member.get("/api/workflows/?no=1", **extra).status_code for extra in (huge, {}, {})] == [413, 403, 429]


@pytest.mark.parametrize("route", ["/api/posts/", "/api/posts/count/", "/api/posts/stats/", "/api/posts/export/", "/"])
def test_a_query_past_the_time_limit_is_stopped(route, settings):
    client = browser_client("sam")
    with temporary_registration() as registry:
        registry.add_filter("endless", lambda values, context: Q(RawSQL(ENDLESS, [], BooleanField())))
        settings.POSTSFILTER_QUERY_SECONDS = 0.3
        response = client.get(route, {"q": "endless:yes"})
    assert response.status_code == 422
    assert b"time limit of 0.3 seconds" in response.content
    assert ids("")


def test_the_docs_list_every_operation():
    paths = api_client("sam").get("/api/schema/").json()["paths"]
    served = {f"{method.upper()} {path.removeprefix('/api/')}" for path, methods in paths.items() for method in methods}
    assert (
        set(re.findall(r"`([A-Z]+ \S+/)`", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))))
        == served
    )


@pytest.mark.parametrize(("name", "is_listed"), [("mod", True), ("sam", False)])
def test_the_schema_lists_the_filters_of_whoever_asks(name, is_listed):
    parameters = api_client(name).get("/api/schema/").json()["paths"]["/api/posts/"]["get"]["parameters"]
    assert ("assigned_to" in {parameter["name"] for parameter in parameters}) == is_listed
