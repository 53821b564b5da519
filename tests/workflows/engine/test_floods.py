"""Whose turn it is, pausing, the hourly limit, and grouped notices."""

import pytest
from django.utils import timezone

from postsfilter.mirror import apply
from postsfilter_workflows.engine import admission, notifications, watching
from postsfilter_workflows.engine.pulse import read_pulse
from postsfilter_workflows.models import Run, Trigger
from postsfilter_workflows.services import runs, workflows
from tests.sources.samples import post
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import drive, node, published, work

pytestmark = pytest.mark.usefixtures("small")

NEW = node("New", "trigger:post_created", include_imported=True)


def flood(count, first=100):
    apply([post(pk, 1, pk, 5, "new") for pk in range(first, first + count)])
    watching.follow_log()


def statuses(workflow):
    return list(workflow.runs.order_by("id").values_list("status", flat=True))


def test_no_run_waits_behind_another_workflows_flood():
    flooded = published(NEW, name="Flooded")
    flood(50)
    late, scheduled = published(NEW, name="Late"), published(node("Tick", "trigger:schedule", interval="1 minute"))
    flood(1, first=200)
    Trigger.objects.filter(workflow=scheduled).update(next_at=timezone.now())
    watching.fire_due()
    definition, fields = runs.runnable(flooded)
    runs.start(definition, **fields)
    assert sorted((run.workflow_id, run.cause) for run in admission.admit()) == [
        *((flooded.pk, cause) for cause in ("manual", "post", "post")),
        (late.pk, "post"),
        (scheduled.pk, "schedule"),
    ]


def test_a_pause_holds_queued_runs_even_those_that_the_engine_has():
    workflow = published(NEW)
    flood(5)
    first, second = admission.admit()
    drive(Run.objects.get(pk=first.pk))
    workflows.set_paused(workflow.pk, True)
    assert drive(Run.objects.get(pk=second.pk)).status == "queued"
    assert (work(), any(read_pulse())) == ([], False)
    assert "paused" in call("get", f"runs/{second.pk}/")[1]["waiting"]
    workflows.set_paused(workflow.pk, False)
    assert (read_pulse().has_active_runs, len(work())) == (True, 4)


def test_queued_runs_are_cancelled_together_but_only_those_that_were_shown():
    workflow, client = published(NEW), admin_client()
    flood(3)
    assert "3 runs are queued" in " ".join(client.get("/workflows/").text.split())
    shown = workflow.backlog["last_id"]
    flood(1, first=200)
    client.post(f"/workflows/{workflow.pk}/runs/", {"cancel": "", "through": shown})
    assert statuses(workflow) == ["cancelled"] * 3 + ["queued"]
    assert call("post", f"workflows/{workflow.pk}/cancel-queued/") == (200, {"cancelled": 1})


def test_past_its_hourly_limit_a_workflow_pauses_and_asks_and_loses_nothing(mailoutbox, admin_user, pass_time):
    workflow = published(NEW)
    assert workflow.max_runs_per_hour == 100
    call("put", f"workflows/{workflow.pk}/limit/", {"max_runs_per_hour": 2})
    flood(2)
    work()
    pass_time(minutes=61)
    flood(4, first=200)
    assert len(work()) == 2
    flood(1, first=300)
    described = call("get", f"workflows/{workflow.pk}/")[1]
    assert (described["state"], described["is_over_limit"], described["queued_runs"]) == ("paused", True, 3)
    notifications.send_due()
    assert [mail.subject for mail in mailoutbox] == ["The workflow Test has paused at its limit"]
    call("post", f"workflows/{workflow.pk}/resume/")
    assert (len(work()), statuses(workflow)) == (3, ["success"] * 7)


@pytest.mark.parametrize(
    ("typed", "status", "limit"), [("", 302, None), ("7", 302, 7), ("0", 400, 100), ("x", 400, 100)]
)
def test_the_limit_is_set_on_the_history_page(typed, status, limit):
    workflow = published(NEW)
    assert admin_client().post(f"/workflows/{workflow.pk}/runs/", {"limit": typed}).status_code == status
    workflow.refresh_from_db()
    assert workflow.max_runs_per_hour == limit


def test_failures_share_an_email(mailoutbox, admin_user, pass_time):
    published(NEW, node("Bad", "filter", field="nothing", comparison="is_empty"))
    for first, count in ((100, 1), (200, 6), (300, 6)):
        flood(count, first)
        work()
        notifications.send_due()
    pass_time(minutes=61)
    for _ in range(2):
        notifications.send_due()
    assert [mail.subject for mail in mailoutbox] == ["The workflow Test failed", "The workflow Test failed 12 times"]
    assert "And 2 more" in mailoutbox[1].body
