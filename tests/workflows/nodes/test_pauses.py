"""Wait, and Ask for approval."""

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User

from postsfilter import posting
from postsfilter.models import Post
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import notifications
from postsfilter_workflows.models import Approval
from postsfilter_workflows.services import runs, waiting
from postsfilter_workflows.services.validation import validate_workflow
from tests.helpers import actor, api_client, browser_client
from tests.workflows.admin_requests import admin_client
from tests.workflows.helpers import (
    START,
    chain,
    execute,
    giving,
    graph,
    listing,
    mock_server,
    node,
    run_chain,
    succeeding,
    work,
)

pytestmark = pytest.mark.usefixtures("small")


def replying(raw="Later", name="Reply", topic_id=1):
    return node(name, "post", operation="create", topic_id=topic_id, raw=raw)


def written():
    return list(Post.objects.filter(imported=False).order_by("id").values_list("raw", flat=True))


class TestWait:
    def test_it_sleeps_without_a_worker_while_other_branches_go_on(self, pass_time):
        nodes = [START, node("Wait", "wait", duration="2 days"), replying("Now", "Other"), node("Merge", "merge")]
        edges = [("Start", "Wait"), ("Start", "Other"), ("Wait", "Merge"), ("Other", "Merge")]
        first = execute(graph(nodes, edges))
        assert (first.status, first.nodes["Merge"].status, written()) == ("waiting", "queued", ["Now"])
        assert "Wait waits until" in waiting.explain_wait(first.run)
        pass_time(hours=47)
        assert work() == []
        pass_time(hours=2)
        (second,) = work()
        assert (second.status, len(second.jsons["Merge"]), written()) == ("success", 2, ["Now"])

    def test_a_cancelled_one_never_wakes(self, pass_time):
        runs.cancel(run_chain(node("Wait", "wait", until="@now+1h"), replying()).run)
        pass_time(days=1)
        assert (work(), written()) == ([], [])

    def test_a_post_that_is_deleted_meanwhile_stops_the_write(self, pass_time):
        run_chain(listing(query="post:11"), node("Wait", "wait", duration="1 hour"), replying("{{ json.post.raw }}"))
        posting.delete_post(actor("mod"), 11)
        pass_time(hours=2)
        assert ([result.status for result in work()], written()) == (["error"], [])

    def test_a_test_an_empty_list_and_a_past_time_do_not_wait(self):
        wait = node("Wait", "wait", duration="1 day")
        assert succeeding(giving({"a": 1}), wait, dry_run=True) == [{"a": 1}]
        assert succeeding(giving(), wait) == []
        assert succeeding(node("Wait", "wait", until="2020-01-01")) == [{}]

    @pytest.mark.parametrize(
        ("parameters", "message"),
        [
            ({}, "either"),
            ({"duration": "soon"}, "Write an interval"),
            ({"until": "2999-01-01"}, "366 days"),
            ({"until": "{{ '' }}"}, "gave no time"),
        ],
    )
    def test_mistakes(self, parameters, message):
        assert message in run_chain(node("Wait", "wait", **parameters)).error


ASK = node("Ask", "approval", approvers=["mod"], question="Send this?")
POSTS = listing(actor_username="anonymous", order="oldest")


def ask(*nodes):
    result = run_chain(*nodes)
    assert result.status == "waiting", result.error
    return f"/approvals/{Approval.objects.latest('id').pk}/"


class TestApproval:
    def test_exactly_what_was_shown_is_posted_once(self):
        address = ask(POSTS, ASK, replying("**Thanks** for {{ json.post.raw }}"))
        client = browser_client("mod")
        assert address in client.get("/approvals/").text
        page = BeautifulSoup(client.get(address).text, "html.parser")
        shown = [each.text for each in page.select("details pre")]
        assert (page.h1.text, page.select_one(".cooked strong").text, len(shown)) == ("Send this?", "Thanks", 2)
        assert (work(), written()) == ([], [])
        # The node must use the stored values, and not work them out again.
        approval = Approval.objects.get()
        Approval.objects.update(values={"Reply": approval.values["Reply"].replace("Thanks", "Cheers")})
        assert [client.post(address, {"decision": each}).status_code for each in ("approve", "reject")] == [302, 409]
        assert [result.nodes["Ask"].summary["decided_by"] for result in work()] == ["mod"]
        assert written() == [text.replace("Thanks", "Cheers") for text in shown]

    @pytest.mark.parametrize("expires", [False, True])
    def test_a_rejection_takes_the_other_branch(self, expires, pass_time):
        nodes = [START, ASK, replying("Yes"), replying("No", "Refusal")]
        execute(graph(nodes, [("Start", "Ask"), ("Ask", "Reply"), ("Ask", "Refusal", "rejected")]))
        pass_time(days=8 if expires else 0)
        route = f"/api/approvals/{Approval.objects.get().pk}/"
        answer = api_client("mod").post(route, {"approve": expires}, content_type="application/json")
        work()
        assert (answer.status_code, written()) == (409 if expires else 204, ["No"])

    def test_only_a_named_person_decides(self):
        address = ask(ASK, replying())
        sam, admin = browser_client("sam"), admin_client()
        assert (sam.get(address).status_code, address in sam.get("/approvals/").text) == (404, False)
        assert [each.post(address, {"decision": "approve"}).status_code for each in (sam, admin)] == [404, 403]
        assert admin.get(address).status_code == 200
        address = ask(node("Ask", "approval", approver_groups=["vips"], admins=True), replying())
        assert [each.get(address).text.count(">Approve<") for each in (sam, admin)] == [1, 1]

    def test_an_approver_is_not_shown_what_they_may_not_read(self):
        address = ask(listing(categories=["vip"]), ASK, replying("{{ json.post.raw }} pie", topic_id=2))
        client = browser_client("mod")
        assert "cherry" not in client.get(address).text + client.get("/api/approvals/").text
        assert [client.post(address, {"decision": each}).status_code for each in ("approve", "reject")] == [403, 302]

    def test_a_deleted_post_is_withheld_and_a_cancelled_run_cannot_be_approved(self):
        address, client = ask(POSTS, ASK, replying("{{ json.post.raw }}")), browser_client("mod")
        assert "banana" in client.get(address).text
        posting.delete_post(actor("mod"), 11)
        assert "banana" not in client.get(address).text
        runs.cancel(Approval.objects.get().node_run.run)
        assert client.post(address, {"decision": "reject"}).status_code == 409

    def test_nobody_is_asked_about_what_would_fail(self):
        assert "Nobody was asked" in run_chain(listing(), ASK, replying("{{ json.post.raw }}")).error

    def test_a_secret_is_used_but_not_shown(self, settings, monkeypatch):
        settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_KEY", "hunter2hunter2")
        with mock_server(lambda request: (200, {})) as server:
            address = ask(ASK, node("Call", "http_request", url=server.url, headers={"X-Key": "{{ secret('KEY') }}"}))
            client = browser_client("mod")
            assert "[secret]" in client.get(address).text
            client.post(address, {"decision": "approve"})
            work()
        assert [request.headers["X-Key"] for request in server.requests] == ["hunter2hunter2"]

    def test_approvers_get_one_email_with_links_alone(self, mailoutbox):
        browser_client("mod")
        User.objects.update(email="mod@example.org")
        addresses = [ask(POSTS, ASK, replying("{{ json.post.raw }}")) for _ in range(2)]
        for _ in range(2):
            notifications.send_due()
        (mail,) = mailoutbox
        assert (mail.to, all(each in mail.body for each in addresses), "banana" in mail.body) == (
            ["mod@example.org"],
            True,
            False,
        )

    def test_a_test_asks_nobody(self):
        assert succeeding(ASK, replying(), dry_run=True)[0]["dry_run"]
        assert not Approval.objects.exists()

    @pytest.mark.parametrize(
        ("definition", "message"),
        [
            (chain(ASK, giving({}), replying()), "straight to its output"),
            (graph([START, ASK, replying()], [("Start", "Ask"), ("Ask", "Reply"), ("Start", "Reply")]), "only from"),
            (chain(node("Ask", "approval"), replying()), "Name a member"),
            (chain(node("Ask", "approval", approvers=["nobody"]), replying()), "No member is called"),
        ],
    )
    def test_mistakes(self, definition, message):
        assert message in str(validate_workflow(read_definition(definition)).errors[0])
