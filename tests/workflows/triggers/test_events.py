"""The Event, Webhook and Run failed triggers, a plugin's trigger, and loops."""

import hashlib
import hmac
import json

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from postsfilter import posting
from postsfilter.extensions import registry
from postsfilter.models import Post, Tag
from postsfilter.testing import temporary_registration
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.models import Run
from postsfilter_workflows.nodes import NodeType, Operation, TriggerOperation
from postsfilter_workflows.services import restarts, runs, workflows
from tests.helpers import actor
from tests.workflows.helpers import node, published, succeeding, work

pytestmark = pytest.mark.usefixtures("small")


def on(*events, **parameters):
    return node("On", "trigger:event", events=list(events), **parameters)


def replying(raw="Noted", **parameters):
    return node("Reply", "post", **{"operation": "create", "topic_id": 1, "raw": raw} | parameters)


def items():
    return [item for result in work() for item in result.jsons["On"]]


class TestEvent:
    def test_it_gives_the_values_and_is_narrowed_by_the_query(self):
        published(on("topic.tagged", "post.liked", query="category:open"))
        for topic_id in (1, 2):
            posting.tag_topic(actor("system"), topic_id, add=["idea"])
        posting.set_likes(actor("system"), 11, 3)
        posting.close_topic(actor("system"), 1)
        tagged, liked = items()
        assert (tagged["event"]["before"]["tags"], tagged["event"]["after"]["tags"]) == (["bug"], ["bug", "idea"])
        assert (liked["event"]["before"], liked["event"]["after"]) == ({"like_count": 0}, {"like_count": 3})
        assert (tagged["post"]["id"], liked["post"]["id"], liked["event"]["actor"]) == (10, 11, None)

    def test_the_actor_learns_nothing_that_is_hidden_from_them(self):
        Tag.objects.create(name="secret", readers=[])
        published(on("topic.tagged", "topic.moved", "post.edited", "post.deleted", actor_username="anonymous"))
        posting.tag_topic(actor("system"), 1, add=["secret"])
        posting.delete_post(actor("system"), posting.reply(actor("mod"), 1, "Psst"))
        posting.edit_post(actor("system"), 20, "Private")
        assert [item["event"]["type"] for item in items()] == ["post.deleted"]
        posting.edit_post(actor("sam"), 10, "Without my phone number")
        posting.move_topic(actor("system"), 2, "Open")
        edited, moved = items()
        assert "apple" not in json.dumps(edited)
        assert moved["event"]["before"] == {"category_id": None, "category_name": None}

    def test_earlier_text_is_for_staff_and_cannot_be_published(self):
        published(on("post.edited", include_actor=True), replying("It said {{ json.event.before.raw }}"))
        posting.edit_post(actor("sam"), 10, "pear")
        (result,) = work()
        event = result.jsons["On"][0]["event"]
        assert (event["before"]["raw"], event["after"]["raw"], event["actor"]) == ("apple", "pear", "sam")
        assert "the private details of a change" in result.error

    @pytest.mark.parametrize(("query", "count"), [("", 1), ("keywords:banana tag:bug", 1), ("keywords:apple", 0)])
    def test_a_deletion_gives_only_ids(self, query, count):
        published(on("post.deleted", query=query))
        posting.delete_post(actor("mod"), 11)
        assert [(item["event"]["post_id"], item["post"]) for item in items()] == [(11, None)] * count

    def test_a_plugins_event_and_one_without_a_post(self):
        published(on("topic.unassigned", "tag.changed"))
        posting.perform(actor("mod"), registry.actions["topic.unassign"], 1, {})
        tag = Tag.objects.get(name="idea")
        tag.name = "wish"
        tag.save()
        unassigned, renamed = items()
        assert (unassigned["post"]["id"], renamed["post"], renamed["event"]["after"]) == (10, None, {"name": "wish"})

    @pytest.mark.parametrize(
        ("trigger", "message"),
        [
            (on("topic.taged"), "Did you mean topic.tagged"),
            (on("topic.assigned", actor_username="anonymous"), "may not know of"),
            (on("tag.changed", query="tag:bug"), "no query can narrow it"),
            (on("post.liked", actor_username="sam", include_actor=True), "needs staff"),
        ],
    )
    def test_mistakes(self, trigger, message):
        with pytest.raises(InvalidWorkflow, match=message):
            published(trigger)

    def test_a_test_gives_an_example_and_a_restart_keeps_the_event(self):
        (example,) = succeeding(on("post.liked", query="post:11"), dry_run=True)
        published(on("post.liked"), node("Bad", "code", code="1 / 0"))
        posting.set_likes(actor("system"), 11, 3)
        (failed,) = work()
        assert example["event"].keys() == failed.jsons["On"][0]["event"].keys()
        restarts.restart(failed.run)
        assert [item["event"]["after"] for item in items()] == [{"like_count": 3}]


class TestLoops:
    def test_a_workflow_does_not_set_itself_off(self, pass_time):
        published(on("post.created", query="keywords:ping"), replying("ping"), name="Event")
        standing = node("On", "trigger:starts_matching", query="keywords:pong before:1 hour ago")
        published(standing, replying("pong"), name="Standing")
        for word in ("ping", "pong"):
            posting.reply(actor("sam"), 1, word)
        for _ in range(3):
            work()
            pass_time(hours=2)
        assert [Post.objects.filter(raw=word).count() for word in ("ping", "pong")] == [2, 2]

    def test_two_workflows_stop_when_the_chain_comes_round(self):
        published(on("post.created", query="keywords:ping"), replying("pong"), name="A")
        published(node("On", "trigger:starts_matching", query="keywords:pong"), replying("ping"), name="B")
        posting.reply(actor("sam"), 1, "ping")
        work()
        history = Run.objects.order_by("id")
        assert [(run.workflow.name, run.status) for run in history] == [
            ("A", "success"),
            ("B", "success"),
            ("A", "skipped"),
        ]
        assert history.last().notice_due

    def test_a_long_chain_is_cut(self):
        for step in range(7):
            published(on("post.created", query=f"keywords:step{step}"), replying(f"step{step + 1}"), name=f"W{step}")
        posting.reply(actor("sam"), 1, "step0")
        assert (len(work()), Run.objects.filter(status="skipped").count()) == (5, 1)


def test_run_failed():
    bad = node("Bad", "code", code="raise ValueError('private words')")
    first, other = (published(bad, name=name) for name in ("First", "Other"))
    published(node("On", "trigger:run_failed", workflows=["first"]), name="Watcher")
    published(node("On", "trigger:run_failed"), bad, name="Failing watcher")
    for workflow, dry_run in ((first, True), (first, False), (other, False)):
        definition, fields = runs.runnable(workflow)
        runs.start(definition, dry_run=dry_run, **fields)
    results = [result for result in work() if result.run.cause == "failure"]
    seen = sorted((result.run.workflow.name, result.jsons["On"][0]["run"]["workflow"]) for result in results)
    assert seen == [("Failing watcher", "First"), ("Failing watcher", "Other"), ("Watcher", "First")]
    assert results[0].jsons["On"][0]["run"]["failed_nodes"] == ["Bad"]
    assert "private" not in str([result.jsons["On"] for result in results])
    with pytest.raises(InvalidWorkflow, match="No workflow is called"):
        published(node("On", "trigger:run_failed", workflows=["Frist"]))


class TestWebhook:
    SECRET = "0123456789abcdef"

    @pytest.fixture
    def call(self, monkeypatch):
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_HOOK", self.SECRET)
        trigger = node("On", "trigger:webhook", secret="HOOK", calls_per_minute=3)
        self.workflow = published(trigger, replying("Released: {{ json.body.url }}"))

        def call(body=b'{"url": "[x](https://a.example) @mod"}', **headers):
            headers = {"Authorization": f"Bearer {self.SECRET}"} | {k.replace("_", "-"): v for k, v in headers.items()}
            client = Client(enforce_csrf_checks=True)
            return client.post(f"/hooks/workflows/{self.workflow.pk}/", body, "application/json", headers=headers)

        return call

    def test_a_call_starts_a_run_in_which_its_text_stays_text(self, call):
        assert call().status_code == 202
        (result,) = work()
        assert "<a" not in result.last[0]["post"]["cooked"]
        assert "@mod" not in result.last[0]["post"]["raw"]

    def test_a_signature_will_do(self, call):
        signature = "sha256=" + hmac.new(self.SECRET.encode(), b"{}", hashlib.sha256).hexdigest()
        statuses = [call(body, Authorization="", X_Hub_Signature_256=signature).status_code for body in (b"{}", b"[]")]
        assert statuses == [202, 403]

    def test_refusals(self, call):
        assert call(Authorization="Bearer é").status_code == 403
        assert [call(body).status_code for body in (b"a=1", b"\xff", b"[" * 10**5, b" " * 300_000)] == [
            400,
            400,
            400,
            413,
        ]
        assert Client().post(f"/hooks/workflows/{10**30}/").status_code == 403
        assert [call().status_code for _ in range(4)] == [202, 202, 202, 429]
        workflows.set_paused(self.workflow.pk, True)
        assert (call().status_code, Run.objects.count()) == (503, 3)

    def test_a_repeated_delivery_starts_one_run_and_its_own_request_none(self, call):
        assert call(Idempotency_Key="a").json() == call(Idempotency_Key="a").json() != call(Idempotency_Key="b").json()
        assert call(PostsFilter_Chain=str(self.workflow.pk)).json()["status"] == "skipped"

    def test_a_short_secret_is_refused(self, monkeypatch):
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_HOOK", "short")
        with pytest.raises(InvalidWorkflow, match="at least 16"):
            published(node("On", "trigger:webhook", secret="HOOK"))


def test_a_plugin_adds_a_trigger():
    class EverySecondLike(TriggerOperation):
        follows_log = True

        def poll(self, watch):
            for event in (event for event in watch.events if event.type == "post.liked"):
                watch.state["count"] = watch.state.get("count", 0) + 1
                if watch.state["count"] % 2 == 0:
                    watch.fire({"count": watch.state["count"]}, chain=event.chain)

        def run(self, context):
            yield context.run.payload or {"count": 0}

    with temporary_registration() as temporary:
        with pytest.raises(ImproperlyConfigured):
            temporary.add_trigger(NodeType("trigger:plain", "Plain", "", Operation))
        temporary.add_trigger(NodeType("trigger:likes", "Likes", "", EverySecondLike))
        published(node("On", "trigger:likes"))
        found = []
        for count in range(1, 6):
            posting.set_likes(actor("system"), 11, count)
            found += items()
    assert found == [{"count": 2}, {"count": 4}]
