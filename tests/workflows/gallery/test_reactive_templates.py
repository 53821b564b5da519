"""Each of these templates is published as it comes, on a site that syncs with the Discourse test server."""

import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter.discourse import sync_discourse
from postsfilter.models import Post
from postsfilter_workflows.engine import watching
from postsfilter_workflows.gallery import new_from_template
from postsfilter_workflows.models import Approval
from postsfilter_workflows.services import approvals, workflows
from tests.helpers import actor
from tests.reports.mock_model import completion, mock_model
from tests.workflows.discourse.conftest import connected, discourse  # noqa: F401
from tests.workflows.discourse.helpers import TEXT, writes
from tests.workflows.helpers import mock_server, work


@pytest.fixture
def forum(connected, settings):  # noqa: F811
    # The clock is moved on with no sync in between.
    settings.POSTSFILTER_SYNC_STALE_MINUTES = 10**8
    return connected.forum


def publish(key, category=""):
    workflows.publish(workflows.create(new_from_template(key, category)).pk)


def act():
    sync_discourse()
    results = work()
    assert [result.error for result in results if result.error] == []
    return results


def automated_posts():
    return list(Post.objects.filter(raw__contains="<!-- postsfilter").order_by("id"))


def test_alert_on_a_waiting_question(forum, pass_time, monkeypatch):
    with mock_server(lambda request: (200, {})) as chat:
        monkeypatch.setenv("POSTSFILTER_CREDENTIAL_CHAT", chat.url.replace("http", "json"))
        publish("waiting_question")
        waiting, answered = (
            forum.create_topic(f"Is this topic {word}?", TEXT, 1, "kim") for word in ("waiting", "answered")
        )
        forum.reply(waiting, "Anyone at all, please?", "kim")
        forum.reply(answered, TEXT, "sam")
        assert act() == []
        pass_time(hours=25)
        work()
        work()
    (request,) = chat.requests
    assert re.search(f'href=".*/{waiting}/1">Is this topic waiting', json.loads(request.body)["message"])


def test_welcome_a_newcomer(forum):
    forum.create_topic("A topic from long ago", TEXT, 1, "mod", created_at=forum.now(-30 * 86_400))
    sync_discourse()
    publish("welcome_newcomer")
    forum.create_user("newbie")
    first, *_ = (
        forum.create_topic(f"Topic {n} of today", TEXT, 1, name) for n, name in enumerate(["newbie", "newbie", "mod"])
    )
    act()
    act()
    assert [(post.topic_id, post.raw[:16]) for post in automated_posts()] == [(first, "Welcome, newbie!")]


def test_suggest_duplicates(forum):
    publish("suggest_duplicates")
    again = forum.create_topic("My uploads are failing", TEXT, 1, "kim")
    forum.create_topic("Plans for the next release", "The team has a private topic of this name.", 1, "kim")
    assert len(act()) == 2
    (reply,) = automated_posts()
    assert (reply.topic_id, "[Uploads fail on Mondays](http" in reply.raw) == (again, True)


def test_close_stale_solved_topics(forum, connected, pass_time):  # noqa: F811
    publish("close_stale_solved")
    forum.accept(2)
    forum.create_topic("A topic that is not solved", TEXT, 1, "kim")
    assert act() == []
    pass_time(days=31)
    assert [result.status for result in work() + work()] == ["success"]
    assert (writes(connected), forum.get("topics", 1)["closed"]) == (["PUT /t/1/status.json"], True)


def test_ai_triage_with_approval(forum, connected, monkeypatch):  # noqa: F811
    with mock_model(lambda request: completion("Bug." if "crash" in request.prompt else "None of these")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        publish("ai_triage")
        crash = forum.create_topic("The editor crashes", TEXT, 1, "kim")
        forum.create_topic("Greetings from the beach", TEXT, 1, "kim")
        assert (sorted(result.status for result in act()), writes(connected)) == (["success", "waiting"], [])
        approvals.decide(actor("ada"), Approval.objects.get().pk, True)
        act()
    assert [tag.name for tag in Post.objects.get(topic=crash).topic.tags.all()] == ["bug"]
    assert (len(writes(connected)), len(model.requests)) == (1, 2)


def test_monthly_health_report(forum):
    publish("monthly_health", "general")
    watching.fire_due((timezone.now().replace(day=1) + timedelta(days=32)).replace(day=1, hour=10))
    act()
    (report,) = automated_posts()
    (upload,) = forum.where("_uploads")
    assert "| Posts | 2 | 0 | up |" in report.raw
    assert f"![Posts and new topics by day](upload://{upload['sha1']}.png)" in report.raw
    assert upload["content"].startswith(b"\x89PNG")
