"""HTTP and e-mail, against servers that the tests start on loopback."""

import email
import email.policy
import json
import socket

import pytest
from aiosmtpd.controller import Controller

from postsfilter.models import Forum, Post
from postsfilter_workflows.delivery import network
from tests.workflows.helpers import giving, listing, mock_server, node, run_chain, succeeding

pytestmark = pytest.mark.usefixtures("forum")

ONE_POST = listing(actor_username="anonymous", topics=[1], post_type="first")


class TestHttp:
    @pytest.fixture(autouse=True)
    def _allow_the_mock(self, settings):
        settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"

    def test_values_stay_values_and_links_are_absolute(self):
        with mock_server(lambda request: (200, {"ok": True})) as server:
            url = server.url + "/hook/{{ '../a?b' }}?q={{ 'x&y' }}"
            request = node(
                "Send",
                "http_request",
                method="POST",
                url=url,
                body={"link": "{{ json.post.post_url }}", "text": "{{ '\"' }}"},
            )
            assert succeeding(ONE_POST, request) == [{"status": 200, "body": {"ok": True}}]
            assert succeeding(ONE_POST, request, dry_run=True)[0]["request"]["method"] == "POST"
        (sent,) = server.requests
        assert sent.path == "/hook/..%2Fa%3Fb?q=x%26y"
        assert json.loads(sent.body) == {
            "link": "https://forum.example" + Post.objects.get(topic=1, number=1).url,
            "text": '"',
        }

    @pytest.mark.parametrize(("status", "dry_run"), [(200, False), (403, False), (200, True)])
    def test_a_secret_reaches_the_server_and_nothing_else(self, monkeypatch, status, dry_run):
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_HOOK", "hunter2")
        with mock_server(lambda request: (status, {"echo": request.headers["Authorization"]})) as server:
            headers = {"Authorization": 'Bearer {{ secret("HOOK") }}', "X-Text": "{{ json.text }}"}
            request = node("Send", "http_request", url=server.url, headers=headers)
            result = run_chain(giving({"text": '{{ secret("HOOK") }}'}), request, dry_run=dry_run)
        assert [(each.headers["Authorization"], "hunter2" in each.headers["X-Text"]) for each in server.requests] == [
            ("Bearer hunter2", False)
        ] * (not dry_run)
        stored = str([result.jsons, result.error, result.run.definition, [row.log for row in result.nodes.values()]])
        assert "hunter2" not in stored
        assert "Bearer [secret]" in stored

    def test_a_secret_in_an_address(self, monkeypatch):
        with mock_server(lambda request: (404, f"Cannot GET {request.path}")) as server:
            monkeypatch.setenv("POSTSFILTER_CREDENTIAL_KEY", "a&hunter2#|")
            monkeypatch.setenv("POSTSFILTER_CREDENTIAL_URL", f"{server.url}/hooks/hunter2")
            for url in (server.url + "/?k={{ secret('KEY') }}", "{{ secret('URL') }}"):
                error = run_chain(node("Send", "http_request", url=url)).error
                assert ("[secret]" in error, "hunter2" in error) == (True, False)
        assert [each.path for each in server.requests] == ["/?k=a%26hunter2%23%7C", "/hooks/hunter2"]

    def test_a_private_address_needs_the_setting(self, settings):
        settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = ""
        with mock_server(lambda request: (200, {})) as server:
            for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
                assert "POSTSFILTER_HTTP_PRIVATE_HOSTS" in run_chain(node("Send", "http_request", url=url)).error
        assert server.requests == []

    @pytest.mark.parametrize(
        ("answer", "headers", "message"),
        [
            ((302, {}, {"Location": "/elsewhere"}), {}, "Redirects are not followed"),
            ((200, "x" * 2000), {}, "larger than the limit"),
            (None, {}, "failed"),
            ((200, {}), {"X-Text": "{{ 'a\\r\\nX-Other: b' }}"}, "line break"),
        ],
    )
    def test_failures(self, monkeypatch, answer, headers, message):
        monkeypatch.setattr(network, "MAX_RESPONSE_BYTES", 1000)
        with mock_server(lambda request: answer) as server:
            assert message in run_chain(node("Send", "http_request", url=server.url, headers=headers)).error
        assert len(server.requests) == (not headers)

    def test_which_addresses_are_public(self):
        """This classifies texts, and connects to nothing."""
        private = [
            "10.1.2.3",
            "127.0.0.2",
            "169.254.7.7",
            "100.64.0.1",
            "0.0.0.0",
            "224.0.0.9",
            "::1",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ]
        assert list(filter(network.is_public, [*private, "1.2.3.4", "2a00::1"])) == ["1.2.3.4", "2a00::1"]


def test_email_through_a_real_server(settings):
    received = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings.EMAIL_BACKEND, settings.EMAIL_HOST, settings.EMAIL_PORT = (
        "django.core.mail.backends.smtp.EmailBackend",
        "127.0.0.1",
        port,
    )
    settings.POSTSFILTER_BASE_URL = "https://posts.example"
    Forum.objects.update(url="")
    send = node(
        "Mail",
        "email",
        to="a@example.org",
        subject="{{ 'Hi\\nBcc: b@example.org' }}",
        body="[See]({{ json.post.post_url }})",
    )
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port)
    server.start()
    try:
        succeeding(ONE_POST, send, dry_run=True)
        assert "narrower audience" in run_chain(listing(categories=["staff"]), send).error
        succeeding(ONE_POST, send)
        settings.POSTSFILTER_BASE_URL = ""
        assert "POSTSFILTER_BASE_URL" in run_chain(ONE_POST, send).error
    finally:
        server.stop()
    (message,) = received
    assert (message["Subject"], message["Bcc"]) == ("Hi Bcc: b@example.org", None)
    assert 'href="https://posts.example/t/' in message.get_body(["html"]).get_content()
