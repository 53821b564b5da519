"""Notify, with each service's request caught where Apprise would send it."""

import json
import re

import pytest
import requests

from postsfilter import posting
from tests.helpers import actor
from tests.workflows.helpers import listing, mock_server, node, run_chain, succeeding

pytestmark = pytest.mark.usefixtures("small")

SERVICES = {
    "Slack": "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
    "Discord": f"discord://{'1' * 24}/{'t' * 64}",
    "Teams": "workflows://chat.invalid:443/abc/def",
    "Matrix": "matrix://bot:password@chat.invalid/#room?e2ee=no",
    "Telegram": "tgram://123456789:abcdefg_hijklmnop/12345",
    "Mattermost": "mmost://chat.invalid/abcdefabcdef",
}
PINGS = (
    "@everyone &#64;here \\@room `@channel` <@123> <@&45> &lt;!here&gt; <!channel> <at>Ada</at> &amp;#64;all"
    " @**all** [a](tg://user?id=1) [b](https://matrix.to/#/@ada:h) [c](https://a.example/@everyone) [d](<!everyone>)"
    " <a href='@U123'>e</a> <img src=x alt=@everyone> @<b></b>everyone"
)
TEXT = "quokka [{{ json.post.topic_title }}]({{ json.post.post_url }}) {{ json.post.raw }}"


def notify(text=TEXT):
    return node("Notify", "notify", secret="CHAT", text=text)


@pytest.fixture
def sent(monkeypatch, settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example"
    bodies = []

    def send(_, request, **options):
        bodies.append(request.body if isinstance(request.body, str) else (request.body or b"").decode("latin-1"))
        response = requests.Response()
        response.status_code, response.request, response.url = 200, request, request.url
        answer = {"ok": True, "access_token": "a", "user_id": "@bot:h", "home_server": "h", "room_id": "!r:h"}
        response._content = b"ok" if "slack" in request.url else json.dumps(answer | {"joined_rooms": []}).encode()
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    return bodies


@pytest.mark.parametrize("service", SERVICES)
def test_links_arrive_and_members_ping_nobody(service, sent, monkeypatch):
    monkeypatch.setenv("POSTSFILTER_CREDENTIAL_CHAT", SERVICES[service])
    first = posting.create_topic(actor("sam"), "Hello @everyone <!here>", PINGS)
    succeeding(listing(actor_username="anonymous", max_results=1), notify())
    (body,) = (json.dumps(json.loads(body), ensure_ascii=False) for body in sent if "quokka" in body)
    assert f"https://posts.example{first.url}" in body
    assert re.findall(r"@(?!\u200b)|<[!@]|<at|&#64|tg:|matrix\.to", body) == []


def test_a_test_and_private_posts_send_nothing(sent, monkeypatch):
    monkeypatch.setenv("POSTSFILTER_CREDENTIAL_CHAT", SERVICES["Discord"])
    assert succeeding(notify("Hello"), dry_run=True) == [
        {"notification": {"service": "Discord", "text": "Hello"}, "dry_run": True}
    ]
    assert ("would leave the site" in run_chain(listing(), notify()).error, sent) == (True, [])


def test_over_http_a_chart_is_attached_and_a_refusal_keeps_the_secret(monkeypatch, caplog, settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example"
    days = node("Days", "summarize", group_by="year")
    chart = node("Chart", "chart", label_field="name", value_fields=["posts"])
    statuses = [200, 403]
    with mock_server(lambda request: (statuses.pop(0), {"error": request.path})) as server:
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_CHAT", server.url.replace("http", "json") + "/hunter2hunter2")
        succeeding(days, chart, notify("See: {{ json.text }}"))
        failed = run_chain(notify("Hello"))
    assert json.loads(server.requests[0].body)["attachments"][0]["mimetype"] == "image/png"
    assert "did not take the message" in failed.error
    assert "hunter2" not in failed.error + caplog.text


def test_a_secret_that_is_no_address(monkeypatch):
    assert "is not set" in run_chain(notify("Hello")).error
    monkeypatch.setenv("POSTSFILTER_CREDENTIAL_CHAT", "hunter2")
    assert "not one address that Apprise knows" in run_chain(notify("Hello")).error
