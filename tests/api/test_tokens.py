"""A token's scopes, expiry and last use, and calls from other sites."""

from datetime import timedelta

import pytest
from django.core.checks import run_checks
from django.test import Client
from django.utils import timezone

from postsfilter.auth.tokens import create_token
from postsfilter.errors import InvalidInput
from postsfilter.models import ApiToken
from tests.helpers import actor, api_client, browser_client, output_of

pytestmark = pytest.mark.usefixtures("forum")


def statuses(key):
    client = Client(headers={"Authorization": f"Token {key}"})
    write = client.post("/api/topics/", {"title": "T", "raw": "x"}, content_type="application/json")
    return [client.get("/api/posts/").status_code, write.status_code, client.get("/api/workflows/").status_code]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [200, 201, 200]),
        (["--scope", "read"], [200, 403, 403]),
        (["--scope", "write", "--scope", "workflows"], [403, 201, 200]),
    ],
)
def test_scopes(flags, expected):
    assert statuses(output_of("token", "ada", *flags).strip()) == expected


def test_the_long_list_shows_scopes():
    output_of("token", "ada", "--scope", "read", "--label", "bot")
    assert ["read" in output_of("token", "--list", *flags) for flags in ([], ["-v", "2"])] == [False, True]


def test_a_scope_gives_no_right_that_the_actor_lacks():
    assert statuses(create_token(actor("sam"), scopes=["workflows"])) == [403, 403, 403]
    for options in ({"scopes": []}, {"scopes": ["admin"]}, {"days": 0}):
        with pytest.raises(InvalidInput):
            create_token(actor("sam"), **options)


def test_the_settings_page_makes_one_that_expires_and_shows_its_last_use():
    client = browser_client("sam")
    page = client.post("/settings/", {"label": "Bot", "scope": ["read"], "days": "7"}, follow=True)
    assert ("no recorded use" in page.text, statuses(page.context["new_key"])) == (True, [200, 403, 403])
    token = ApiToken.objects.get()
    assert round((token.expires_at - token.last_used_at) / timedelta(days=1)) == 7
    ApiToken.objects.update(expires_at=timezone.now())
    assert statuses(page.context["new_key"]) == [401, 401, 401]
    assert all(words in client.get("/settings/").text for words in ("last used", "expired"))


def test_only_named_sites_may_call_and_never_with_a_session(settings):
    settings.POSTSFILTER_CORS_ORIGINS = "https://App.example:443/, http://localhost:3000"
    preflight = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    answer = Client().options("/api/topics/", headers=preflight)
    assert (answer.status_code, "Authorization" in answer["Access-Control-Allow-Headers"]) == (204, True)
    for client, status in ((api_client("sam"), 200), (Client(), 401)):
        answer = client.get("/api/posts/", headers={"Origin": "http://localhost:3000"})
        assert (answer.status_code, answer["Access-Control-Allow-Origin"]) == (status, "http://localhost:3000")
        assert "Access-Control-Allow-Credentials" not in answer
    for route, origin in (("/api/posts/", "https://app.example.org"), ("/settings/", "https://app.example")):
        assert "Access-Control-Allow-Origin" not in api_client("sam").get(route, headers={"Origin": origin})
    settings.POSTSFILTER_CORS_ORIGINS = "*"
    assert any("POSTSFILTER_CORS_ORIGINS" in message.msg for message in run_checks())
