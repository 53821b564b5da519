"""Which version and post a run uses: when it is started, retried or replaced by a new one."""

import re

import pytest

from postsfilter.models import Category, Post, Topic
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run
from postsfilter_workflows.services import runs, workflows
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import chain, drive, giving, listing, new_topic, node, run_chain

pytestmark = pytest.mark.usefixtures("forum")


def mailing(*recipients, first=()):
    return read_definition(chain(*first, node("Mail", "email", to=list(recipients), subject="News", body="Text")))


def published(definition):
    return workflows.publish(workflows.create(definition).pk)[0]


def started(workflow, **body):
    return call("post", f"workflows/{workflow.pk}/runs/", body)


def cancelled_run(workflow):
    run = Run.objects.get(pk=started(workflow)[1]["id"])
    runs.cancel(run)
    return run


class Tab:
    """A run's page as it was when opened."""

    def __init__(self, run):
        self.client, self.url = admin_client(), f"/workflows/runs/{run.pk}/"
        self.text = self.client.get(self.url).text

    def press(self, button):
        assert f'name="{button}"' in self.text
        hidden = dict(re.findall(r'name="(state|csrfmiddlewaretoken)" value="([^"]*)"', self.text))
        return self.client.post(self.url, hidden | {button: ""})


def test_a_run_is_refused_if_the_draft_or_version_is_not_the_one_expected():
    workflow = workflows.create(mailing("a@example.org"))
    assert [started(workflow, version=version)[0] for version in (None, 1)] == [202, 409]
    workflows.publish(workflow.pk)
    workflows.save_draft(workflow.pk, mailing("b@example.org"))
    assert [started(workflow, version=version)[0] for version in (None, 1, 2)] == [409, 202, 409]
    assert [started(workflow, draft=True, revision=revision)[0] for revision in (1, 2)] == [409, 202]
    assert Run.objects.count() == 3


def test_a_run_by_hand_takes_the_post_that_is_named_if_it_matches():
    wanted, _newer, other = PostFactory(raw="numbat"), PostFactory(raw="numbat"), PostFactory(raw="quoll")
    private = PostFactory(raw="numbat", topic=TopicFactory(category_id=7))
    trigger = node("New", "trigger:post_created", query="keywords:numbat", actor_username="anonymous")
    workflow = published(read_definition(chain(trigger)))
    run = Run.objects.get(pk=started(workflow, post_id=wanted.pk)[1]["id"])
    assert drive(run).last[0]["post"]["id"] == wanted.pk
    assert [started(workflow, post_id=post_id)[0] for post_id in (other.pk, private.pk, 0)] == [400] * 3
    manual = workflows.create(read_definition(chain(giving(), name="Other")))
    assert "Post created" in started(manual, post_id=wanted.pk)[1]["errors"][0]["message"]


def test_retry_warns_of_a_changed_workflow_and_a_new_run_uses_the_current_version(mailoutbox):
    workflow = published(mailing("kept@example.org", "removed@example.org"))
    run = cancelled_run(workflow)

    def warnings():
        return " ".join(call("get", f"runs/{run.pk}/")[1]["warnings"])

    moved = mailing("kept@example.org", "removed@example.org")
    moved.nodes[1].position = (5, 5)
    workflows.save_draft(workflow.pk, moved)
    assert warnings() == ""
    workflows.save_draft(workflow.pk, mailing("kept@example.org"))
    assert "The draft has changes in “Mail”" in warnings()
    workflows.publish(workflow.pk)
    assert warnings() == "This run keeps version 1, also when retried. Version 2 differs in “Mail”."

    assert call("post", f"runs/{run.pk}/restart/", {"version": 1})[0] == 409
    status, new = call("post", f"runs/{run.pk}/restart/", {"version": 2})
    old = call("get", f"runs/{run.pk}/")[1]
    assert (status, new["version"], new["now"], old["replaced_by_id"]) == (202, 2, old["now"], new["id"])
    drive(Run.objects.get(pk=new["id"]))
    assert [message.to for message in mailoutbox] == [["kept@example.org"]]
    assert [call("post", f"runs/{run.pk}/{action}/", {})[0] for action in ("retry", "restart")] == [409, 409]


def test_a_new_run_repeats_a_write_only_when_asked_to():
    workflow = published(read_definition(chain(new_topic(), node("Fail", "code", code="1 / 0"))))
    run = drive(Run.objects.get(pk=started(workflow)[1]["id"])).run
    status, refusal = call("post", f"runs/{run.pk}/restart/", {})
    assert (status, "already posted, tagged or sent once" in refusal["errors"][0]["message"]) == (409, True)
    workflows.save_draft(workflow.pk, read_definition(chain(new_topic())))
    workflows.publish(workflow.pk)
    assert 'name="restart" data-confirm="This run has already posted' in Tab(run).text
    drive(Run.objects.get(pk=call("post", f"runs/{run.pk}/restart/", {"repeat_writes": True})[1]["id"]))
    assert Topic.objects.filter(title="Quokka report").count() == 2


def test_a_new_run_keeps_the_post_that_started_the_old_one():
    wanted, _newer = PostFactory(raw="numbat"), PostFactory(raw="numbat")
    workflow = published(read_definition(chain(node("New", "trigger:post_created", query="keywords:numbat"))))
    run = Run.objects.get(pk=started(workflow, post_id=wanted.pk)[1]["id"])
    runs.cancel(run)
    new = Run.objects.get(pk=call("post", f"runs/{run.pk}/restart/", {})[1]["id"])
    assert drive(new).last[0]["post"]["id"] == wanted.pk


def test_a_new_run_ends_at_the_node_where_the_old_one_was_to_end(mailoutbox):
    run = Run.objects.get(pk=started(published(mailing("a@example.org", first=[giving({})])), until="Given")[1]["id"])
    runs.cancel(run)
    new = Run.objects.get(pk=call("post", f"runs/{run.pk}/restart/", {})[1]["id"])
    assert (list(drive(new).nodes), mailoutbox) == (["Start", "Given"], [])


def test_a_double_click_acts_once_and_an_older_tab_does_nothing():
    workflow = published(mailing("old@example.org"))
    run = Run.objects.get(pk=started(workflow)[1]["id"])
    cancelling, older = Tab(run), Tab(run)
    assert [cancelling.press("cancel").status_code for _ in range(2)] == [302, 302]
    retrying, other = Tab(run), Tab(run)
    assert [retrying.press("retry").status_code for _ in range(2)] == [302, 302]
    assert older.press("cancel").status_code == 409
    run.refresh_from_db()
    assert (run.status, run.attempt) == ("queued", 2)
    runs.cancel(run)
    assert other.press("retry").status_code == 409

    before_publishing = Tab(run)
    workflows.save_draft(workflow.pk, mailing("new@example.org"))
    workflows.publish(workflow.pk)
    refused = before_publishing.press("retry")
    assert (refused.status_code, "Start a new run of version 2" in refused.text) == (409, True)
    restarting, other = Tab(run), Tab(run)
    assert len({restarting.press("restart")["Location"] for _ in range(2)}) == 1
    assert other.press("restart").status_code == 409
    assert list(Run.objects.order_by("id").values_list("attempt", "version")) == [(2, 1), (1, 2)]


def test_an_exposed_post_is_deleted_once_and_only_while_it_is_exposed():
    result = run_chain(listing(actor_username="anonymous", categories=["dev"], max_results=1), new_topic())
    made = Post.objects.filter(pk=result.last[0]["post"]["id"], deleted=False)
    form = {"delete_post": made.get().pk, "next": "/reports/"}

    def delete():
        return admin_client().post(f"/workflows/runs/{result.run.pk}/", form)

    assert (delete().status_code, made.exists()) == (409, True)
    Category.objects.filter(pk=4).update(readers=[1])
    assert ([delete()["Location"] for _ in range(2)], made.exists()) == (["/reports/"] * 2, False)
    form["next"] = "//elsewhere.example/"
    assert delete()["Location"] == "/workflows/"
