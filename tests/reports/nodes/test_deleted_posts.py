"""A post that was deleted after a run read it goes to no model, and what a model made of it is not shown."""

import pytest
from django.urls import reverse

from postsfilter import posting
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_reports import research
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import NodeRun
from postsfilter_workflows.services import runs
from tests.helpers import actor
from tests.reports.mock_model import completion, mock_model
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import chain, drive, listing, node
from tests.workflows.partial_runs import drive_until

pytestmark = pytest.mark.django_db


@pytest.fixture
def model(monkeypatch):
    with mock_model(lambda request: completion("People say wombatword.")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_no_model_is_asked_about_a_deleted_post(model):
    post = PostFactory(raw="wombatword")
    agent = node("Agent", "ai_agent", instructions="Sum up", prompt="{{ json.post.raw }}")
    run = runs.start(read_definition(chain(listing(actor_username="anonymous"), agent)))
    drive_until(run, "Agent")
    posting.delete_post(actor("system"), post)
    assert "Start a new run" in drive(run).error
    assert model.requests == []


@pytest.mark.parametrize("release", ["this release", "0.1.0"])
def test_findings_are_withheld_once_a_post_behind_them_is_deleted(model, release):
    topic = TopicFactory()
    _, reply = PostFactory(raw="An opening", topic=topic), PostFactory(raw="wombatword", topic=topic)
    run = drive(research.start(query="", goals="Complaints")).run
    if release == "0.1.0":
        NodeRun.objects.update(posts_read=None)

    def shown():
        page = admin_client().get(reverse("postsfilter_reports:findings", args=[run.pk])).text
        return ["wombatword" in text for text in (str(call("get", f"research/{run.pk}/")[1]), page)]

    assert shown() == [True, True]
    posting.delete_post(actor("system"), reply)
    assert shown() == [False, False]
    assert "has since been deleted" in call("get", f"research/{run.pk}/")[1]["warnings"][0]
