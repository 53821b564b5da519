"""Stored reports: where they go, and what they do when the forum changes under them."""

import pytest

from postsfilter import posting
from postsfilter.models import Category
from postsfilter_reports.api.serializers import ReportBodySerializer
from postsfilter_reports.web import forms
from postsfilter_workflows.models import Run
from tests.helpers import NOW, actor, api_client, browser_client
from tests.workflows.helpers import drive


def call(route, body):
    return api_client("ada").post(f"/api/{route}", body, content_type="application/json").json()


def stored(name, **settings):
    return call("reports/", {"name": name, "period": "1 month", "sample_size": 3, **settings})


def run_now(report, now=NOW):
    Run.objects.filter(pk=call(f"reports/{report['id']}/runs/", {})["id"]).update(now=now)
    return drive(Run.objects.latest("id"))


def test_by_reply_and_by_email_but_never_to_a_wider_audience(model, mailoutbox):
    server = model()
    topic_id = posting.create_topic(actor("system"), "Reports", "They follow.").topic_id
    reply, email = {"deliver_as": "reply", "topic_id": topic_id}, {"deliver_as": "email", "recipients": ["a@b.example"]}
    post = run_now(stored("Reply", **reply)).last[0]["post"]
    assert (post["topic_id"], post["post_number"], "See [this](/t/" in post["raw"]) == (topic_id, 2, True)
    run_now(stored("Mail", **email))
    for name, delivery in (("Staff reply", reply), ("Staff mail", email)):
        assert "No model was called" in run_now(stored(name, actor_username="system", **delivery)).error
    (sent,) = mailoutbox
    assert (sent.to, sent.subject, len(server.requests)) == (["a@b.example"], "Mail, 2026-06-15", 2)
    assert "See [this](https://forum.example/t/" in sent.body
    assert "<table>" in sent.alternatives[0][0]
    refused = browser_client("ada").post("/reports/new/", {"name": "To nobody", "deliver_as": "email"})
    assert b"E-mail recipients: This is required." in refused.content


def test_a_report_does_not_fall_silent_when_its_category_goes(model):
    model()
    by_name, by_id = stored("By name", categories=["dev"]), stored("By id", categories=["4"])
    Category.objects.filter(pk=4).update(name="Making", slug="making")
    assert "the category “dev” is gone, renamed or hidden" in run_now(by_name).error
    assert "not found" not in run_now(by_id).last[0]["post"]["raw"]
    assert "data ends on 2026-06" in run_now(by_id, NOW.replace(day=25)).last[0]["post"]["raw"]
    Category.objects.filter(pk=4).update(readers=[1])
    assert "the category “4” is gone, renamed or hidden" in run_now(by_id).error


@pytest.mark.no_database
def test_the_form_has_every_setting(db, settings):
    # Where a report is delivered is a choice only if there is a forum to deliver to.
    settings.POSTSFILTER_DISCOURSE_URL, settings.POSTSFILTER_DISCOURSE_API_KEY = "https://forum.example", "key"
    shown = [each.name for fields in forms.ReportForm().sections().values() for each in fields]
    assert sorted([*shown, "revision"]) == sorted(ReportBodySerializer().fields)
