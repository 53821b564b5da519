"""What changes for workflows and reports once a forum is connected: defaults, waiting, and warnings."""

from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter.discourse import sync_discourse
from postsfilter.models import Post, SyncState
from postsfilter_reports.mcp import server as mcp_server
from postsfilter_reports.mcp import tools
from postsfilter_reports.models import Report
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import admission
from postsfilter_workflows.gallery import new_from_template
from postsfilter_workflows.models import Workflow
from postsfilter_workflows.runtime.mirror import INCOMPLETE
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import validate_workflow
from tests.helpers import actor, api_client, browser_client
from tests.reports.mock_model import mock_model
from tests.workflows.discourse.helpers import TEXT, on_topic, reply, writes
from tests.workflows.helpers import chain, drive, giving, listing, node, run_chain, succeeding

MAIL = node("Write", "email", to="a@example.org", subject="Hello", body="Text")


def make_stale():
    SyncState.objects.update(permissions_at=timezone.now() - timedelta(days=2))


def make_incomplete():
    SyncState.objects.update(loaded_at=None)


def make_current():
    SyncState.objects.update(loaded_at=timezone.now(), permissions_at=timezone.now())


def destinations(definition):
    given = (each.get("parameters", {}) for each in definition["nodes"])
    return [parameters["deliver_to"] for parameters in given if "deliver_to" in parameters]


@pytest.mark.parametrize("is_synced", [True, False])
def test_only_a_synced_forum_is_the_default(discourse, is_synced):
    if is_synced:
        sync_discourse()
    client, expected = api_client("system"), ["discourse"] * is_synced
    types = {each["type"]: each for each in client.get("/api/node-types/").json()["results"]}
    initial = {each["name"]: list(each["initial"].values()) for each in types["action:post"]["operations"]}
    assert (initial["create"], initial["accept"], initial["hide"], initial["list"]) == (expected, expected, [], [])
    for body, wanted in (
        ({"template": "weekly_digest"}, expected),
        ({"definition": chain(reply(deliver_to=None))}, [None]),
    ):
        made = client.post("/api/workflows/", body, content_type="application/json").json()
        assert destinations(Workflow.objects.get(pk=made["id"]).draft) == wanted


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_new_trigger_takes_the_forums_posts_and_a_stored_one_says_that_it_does_not(discourse, is_synced):
    if is_synced:
        sync_discourse()
    types = {each["type"]: each for each in api_client("system").get("/api/node-types/").json()["results"]}
    initial = types["trigger:post_created"]["operations"][0]["initial"]
    assert initial == ({"include_imported": True} if is_synced else {})
    for parameters, expected in ((initial, []), ({}, ["include_imported"] * is_synced)):
        definition = read_definition(chain(node("New", "trigger:post_created", **parameters), giving()))
        assert [note.field for note in validate_workflow(definition).notes] == expected


def test_a_new_report_goes_to_the_forum_and_a_stored_one_where_it_went(connected, monkeypatch):
    with mock_model() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
    stored = api_client("system").post("/api/reports/", {"name": "Old"}, content_type="application/json").json()
    client = browser_client("ada")
    assert '"site" selected' in client.get(f"/reports/{stored['id']}/").text
    page = client.get("/reports/new/").text
    assert ('"discourse" selected' in page, f"The forum is {connected.url}" in page) == (True, True)
    client.post("/reports/new/", {"name": "New", "deliver_to": "discourse", "category": "general"})
    assert [destinations(each.workflow.draft) for each in Report.objects.order_by("id")] == [[], ["discourse"]]


@pytest.mark.parametrize(
    ("write", "spoil", "reason"),
    [
        (reply(), make_incomplete, "still being loaded"),
        (reply(deliver_to="site"), make_stale, "permissions"),
        (on_topic("close"), make_stale, "permissions"),
        (MAIL, make_incomplete, "still being loaded"),
    ],
)
def test_a_run_waits_before_it_publishes_and_then_goes_on(connected, mailoutbox, spoil, reason, write):
    def published():
        return len(writes(connected) or mailoutbox or Post.objects.filter(raw=TEXT))

    spoil()
    assert reason in run_chain(write, dry_run=True).nodes["Write"].warnings[0]
    result = run_chain(giving({}), write | {"on_error": "continue"})
    assert (result.status, published()) == ("queued", 0)
    assert reason in browser_client("ada").get(f"/workflows/runs/{result.run.pk}/").text
    assert reason in api_client("system").get(f"/api/runs/{result.run.pk}/").json()["waiting"]
    make_current()
    result = drive(result.run)
    assert (result.status, result.nodes["Given"].tries, published()) == ("success", 1, 1)


def test_waiting_runs_stay_in_the_queue_and_hold_up_no_other(connected):
    started = [runs.start(read_definition(chain(each))) for each in (reply(), MAIL, reply(), listing())]
    test = runs.start(read_definition(chain(reply())), dry_run=True)
    make_stale()
    assert list(admission.admit()) == [started[-1], test]
    make_current()
    assert list(admission.admit()) == [*started, test]


@pytest.mark.parametrize("is_incomplete", [True, False])
def test_answers_from_an_incomplete_mirror_say_so(connected, monkeypatch, is_incomplete):
    if is_incomplete:
        make_incomplete()
    assert run_chain(listing()).nodes["Posts"].warnings == [INCOMPLETE] * is_incomplete
    for asking in (node("Ask", "report", include_empty=True), node("Ask", "research", goals="Why?")):
        assert (INCOMPLETE in succeeding(asking, dry_run=True)[0]["text"]) is is_incomplete
    for key in ("weekly_digest", "unanswered_questions"):
        result = drive(runs.start(new_from_template(key, "general"), dry_run=True))
        assert (INCOMPLETE in result.last[0]["post"]["raw"]) is is_incomplete
    monkeypatch.setattr(mcp_server.connections, "close_all", lambda: None)
    count = mcp_server._wrap_tool(tools.Reading(actor("ada")).count_posts, reads_mirror=True)
    assert (INCOMPLETE in count()) is is_incomplete


def test_refresh_syncs_and_never_imports(connected, settings):
    settings.POSTSFILTER_SOURCE = "absent.jsonl"
    refresh = node("Refresh", "refresh_forum")
    connected.forum.reply(1, TEXT, "kim")
    assert len(succeeding(refresh, listing(), now=timezone.now())) == 4
    connected.clear_requests()
    assert (succeeding(refresh, now=timezone.now() - timedelta(hours=1)), connected.requests) == (
        [{"refreshed": True}],
        [],
    )
    connected.fail("GET", 502, times=None)
    result = run_chain(refresh, now=timezone.now())
    assert (result.last, "sync with the forum failed" in result.nodes["Refresh"].warnings[0]) == (
        [{"refreshed": False}],
        True,
    )
