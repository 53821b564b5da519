"""Recipients, refusals, logins and links in e-mail, against a server on loopback."""

import re

import pytest
from aiosmtpd.smtp import AuthResult
from django.contrib.auth.models import User
from django.core import mail

from postsfilter import posting
from postsfilter.models import Forum, Topic
from postsfilter.site.environment import email_settings
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import notifications
from postsfilter_workflows.errors import TemporaryError
from postsfilter_workflows.models import Run, Workflow
from postsfilter_workflows.services import restarts, runs, validation
from tests.helpers import actor
from tests.workflows.helpers import chain, drive, giving, listing, node, run_chain, succeeding
from tests.workflows.mail_server import free_port, mail_server, use_smtp

pytestmark = pytest.mark.usefixtures("forum")

A, B, C = "a@example.org", "b@example.org", "c@example.org"


def mailing_to(to, body="Text", settings=None):
    return node("Mail", "email", settings, to=to, subject="Hello", body=body)


class TestRecipients:
    def test_lists_and_names(self, settings):
        to = [f"{A}, Zoë B. <{B}>;", f'"Doe, \\"J\\"" <{C}>', A.upper(), "d@bücher.example"]
        with mail_server(settings) as server:
            succeeding(mailing_to(to))
        assert server.envelopes == [[A, B, C, "d@xn--bcher-kva.example"]]
        assert [each.display_name for each in server.messages[0]["To"].addresses] == ["", "Zoë B.", 'Doe, "J"', ""]

    @pytest.mark.parametrize(
        "to", [f"{A} {B}", f"{A}, b", f"{A}\nBcc: {B}", f"N\n <{A}>", f"<{A}", f'"N <{A}>', f"{B} <{A}>", " , "]
    )
    def test_nothing_is_dropped_or_guessed(self, to):
        result = run_chain(mailing_to(to))
        assert ("e-mail address" in result.error, mail.outbox) == (True, [])

    def test_only_a_whole_expression_gives_several(self):
        given = giving({"name": f"{B}, sam", "all": f"{A}, {B}"})
        assert "several recipients" in run_chain(given, mailing_to("{{ json.name }}@example.org")).error
        succeeding(given, mailing_to("{{ json.all }}"))
        succeeding(giving({"name": "sam"}), mailing_to(A + ", {{ json.name }}@example.org"))
        assert [each.to for each in mail.outbox] == [[A, B], [A, "sam@example.org"]]


class TestRefusals:
    def test_a_retry_mails_only_those_who_lack_the_message(self, settings):
        with mail_server(settings, {B: "550 5.1.1 No such user", C: "450 Mailbox busy"}) as server:
            result = run_chain(giving({}, {}), mailing_to([A, f"Bea <{B}>", C]))
            assert f"Bea <{B}> (550 5.1.1 No such user); {C} (450 Mailbox busy)." in result.error
            assert server.envelopes == [[A], [A]]
            del server.replies[C]
            assert C not in drive(runs.retry(result.run.pk)).error
            server.replies.clear()
            result = drive(runs.retry(result.run.pk))
        assert (result.status, len(result.last)) == ("success", 2)
        assert server.envelopes == [[A], [A], [C], [C], [B], [B]]

    def test_a_node_that_goes_on_fails_only_that_item(self, settings):
        with mail_server(settings, {A: "550 No"}) as server:
            send = mailing_to("{{ json.to }}", settings={"on_error": "continue"})
            first, second = run_chain(giving({"to": A}, {"to": B}), send).last
        assert (A in first["error"], second["email"]["to"], server.envelopes) == (True, [B], [[B]])

    @pytest.mark.parametrize("replies", [{B: "421 Closing"}, {"DATA": "554 Looks like spam"}])
    def test_nobody_counts_as_reached_by_a_message_that_was_not_taken(self, settings, replies):
        with mail_server(settings, replies) as server:
            result = run_chain(mailing_to([A, B, C]))
            assert f"{A}, {B}, {C} ({next(iter(replies.values()))})" in result.error
            assert restarts.repeat_warning(result.run) == ""
            server.replies.clear()
            drive(runs.retry(result.run.pk))
        assert server.envelopes == [[A, B, C]]

    def test_a_server_that_is_down(self, settings):
        use_smtp(settings, free_port())
        assert "nothing listens on its port. Check POSTSFILTER_EMAIL_URL" in run_chain(mailing_to(A)).error


class TestNotices:
    @staticmethod
    def failed_run_of(address):
        owner = User.objects.create(username=address, email=address)
        workflow = Workflow.objects.create(name=address, draft={}, owner=owner)
        run = run_chain(node("Fail", "code", code="1 / 0")).run
        Run.objects.filter(pk=run.pk).update(workflow=workflow, notice_due=True)

    def test_a_refused_address_delays_no_other_notice(self, settings, monkeypatch):
        monkeypatch.setattr(notifications, "SECONDS_BETWEEN_TRIES", 0, raising=False)
        for address in (A, B, C):
            self.failed_run_of(address)
        with mail_server(settings, {A: "550 No such user", B: "450 Greylisted"}) as server:
            notifications.send_due()
            assert server.envelopes == [[C]]
            server.replies.clear()
            notifications.send_due()
        assert (server.envelopes, Run.objects.filter(notice_due=True).count()) == ([[C], [B]], 0)

    def test_admins_are_told_where_the_owner_is_refused(self, settings):
        self.failed_run_of(A)
        User.objects.create(username="root", email=C, is_superuser=True)
        with mail_server(settings, {A: "550 No such user"}) as server:
            notifications.send_due()
        assert server.envelopes == [[C]]

    def test_a_notice_waits_for_a_server_that_is_down(self, settings):
        self.failed_run_of(A)
        use_smtp(settings, free_port())
        with pytest.raises(TemporaryError):
            notifications.send_due()
        assert Run.objects.filter(notice_due=True).count() == 1


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(
    ("lacking", "password", "error"),
    [
        (["LOGIN"], "pässwörd", ""),
        (["PLAIN"], "pässwörd", ""),
        ([], "wröng", "refused the user name or password (535 5.7.8 Authentication credentials invalid). Check"),
        ([], "wrong", "refused the user name or password (535"),
        (["PLAIN", "LOGIN"], "pässwörd", "no way to log in"),
    ],
)
def test_logging_in(settings, lacking, password, error):
    def authenticator(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == ("zoë".encode(), "pässwörd".encode()), handled=False)

    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "zoe" if password.isascii() else "zoë", password
    options = {"authenticator": authenticator, "auth_require_tls": False, "auth_exclude_mechanism": lacking}
    with mail_server(settings, **options) as server:
        result = run_chain(mailing_to(A))
    assert error in result.error
    assert (server.envelopes, password in result.error) == ([] if error else [[A]], False)


@pytest.mark.parametrize(("written", "password"), [("p%C3%A4ss%40", "päss@"), ("pä#s?[＠/@s", "pä#s?[＠/@s")])
def test_any_password_may_stand_in_the_address(monkeypatch, written, password):
    monkeypatch.setenv("POSTSFILTER_EMAIL_URL", f"smtps://{A}:{written}@mail.example:2465")
    read = email_settings()
    assert [read[f"EMAIL_{name}"] for name in ("HOST_USER", "HOST_PASSWORD", "HOST", "PORT")] == [
        A,
        password,
        "mail.example",
        2465,
    ]


class TestLinks:
    BODY = (
        "![a](upload://aB3.png) [b](/uploads/default/original/1X/b.pdf) [c](//cdn.example/c.png) [d](/saved/)"
        ' <a href="/u/sam">e</a> [f](/?q=tag%3Abug) `ls /uploads/`'
    )

    def sent(self, body):
        warnings = run_chain(mailing_to(A, body)).nodes["Mail"].warnings
        return mail.outbox[-1].body, mail.outbox[-1].alternatives[0].content, warnings

    def test_every_link_has_a_host(self, settings):
        settings.POSTSFILTER_BASE_URL = "https://posts.example"
        text, html, warnings = self.sent(self.BODY)
        for url in (
            "https://forum.example/uploads/short-url/aB3.png",
            "https://forum.example/uploads/default/original/1X/b.pdf",
            "https://cdn.example/c.png",
            "https://posts.example/saved/",
            "https://posts.example/?q=tag%3Abug",
        ):
            assert (f"({url})" in text, f'="{url}"' in html) == (True, True)
        assert ('href="https://forum.example/u/sam"' in html, "`ls /uploads/`" in text, warnings) == (True, True, [])

    def test_uploads_of_a_forum_in_a_folder(self, settings):
        Forum.objects.update(url="")
        settings.POSTSFILTER_DISCOURSE_URL = "https://example.org/talk/"
        text, _, _ = self.sent("![a](upload://a.png) [b](/talk/uploads/b.pdf)")
        assert (
            text == "![a](https://example.org/talk/uploads/short-url/a.png) [b](https://example.org/talk/uploads/b.pdf)"
        )

    def test_a_link_that_cannot_be_mended_is_warned_of(self):
        Forum.objects.update(url="")
        text, _, warnings = self.sent(self.BODY)
        assert ["POSTSFILTER_DISCOURSE_URL" in warnings[0], "POSTSFILTER_BASE_URL" in warnings[1]] == [True, True]
        assert "</a> f `" in text

    def test_a_reply_written_here_is_not_on_the_source_forum(self, settings):
        Topic.objects.update(closed=False, archived=False)
        reply = posting.reply(actor("ada"), Topic.objects.get(pk=1), "Here only")
        # Its topic is, which is better than no mail.
        assert self.sent(reply.url)[0] == f"https://forum.example{reply.url}"
        settings.POSTSFILTER_BASE_URL = "https://posts.example"
        assert (
            self.sent(f"{reply.url} /t/a/1/1")[0] == f"https://posts.example{reply.url} https://forum.example/t/a/1/1"
        )

    @pytest.mark.parametrize(
        ("body", "source_url", "base_url", "is_noted"),
        [
            ("{{ json.text }}", "", "", True),
            ("[A post](/t/a/1/1)", "", "", True),
            ("No link", "", "", False),
            ("{{ json.text }}", "https://forum.example", "", False),
            ("{{ json.text }}", "", "https://posts.example", False),
        ],
    )
    def test_the_review_says_when_the_base_url_is_needed(self, settings, body, source_url, base_url, is_noted):
        Forum.objects.update(url=source_url)
        settings.POSTSFILTER_BASE_URL = base_url
        findings = validation.validate_workflow(read_definition(chain(mailing_to(A, body))))
        assert findings.errors == []
        assert any("POSTSFILTER_BASE_URL" in note.message for note in findings.notes) == is_noted


def test_links_in_a_mailed_post_work(settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example"
    post = posting.create_topic(actor("ada"), "Pictures", "![a](upload://aB3.png) [b](/uploads/default/b_c.pdf)")
    body = "{{ json.post.raw }}\n\n[Open]({{ json.post.url }})"
    succeeding(listing(actor_username="anonymous", topics=[post.topic_id]), mailing_to(A, body))
    assert re.findall(r'(?:src|href)="(.*?)"', mail.outbox[0].alternatives[0].content) == [
        "https://forum.example/uploads/short-url/aB3.png",
        "https://forum.example/uploads/default/b_c.pdf",
        f"https://posts.example{post.url}",
    ]
