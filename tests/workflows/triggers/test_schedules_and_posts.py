from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import User

from postsfilter import posting
from postsfilter.sources.importing import import_forum
from postsfilter_workflows.definitions import schedules
from postsfilter_workflows.engine import notifications, watching
from postsfilter_workflows.models import Run, Trigger
from postsfilter_workflows.services import workflows
from tests.helpers import actor, browser_client, write_jsonl
from tests.sources.samples import post, small_forum
from tests.workflows.helpers import drive, listing, node, published, succeeding

pytestmark = pytest.mark.django_db

at = datetime.fromisoformat


def scheduled(since, *nodes, timezone="UTC", **parameters):
    workflow = published(node("Tick", "trigger:schedule", **parameters), *nodes, timezone=timezone)
    Trigger.objects.update(next_at=at(since))
    return workflow


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("2026-03-28T01:30Z", ["28 02:30", "29 03:00", "30 02:30"]),
        ("2026-10-24T00:30Z", ["24 02:30", "25 02:30", "26 02:30"]),
    ],
)
def test_a_daily_time_fires_once_when_the_clocks_change(first, expected):
    scheduled(first, cron="30 2 * * *", timezone="Europe/Berlin")
    for minutes in range(0, 50 * 60, 10):
        watching.fire_due(at(first) + timedelta(minutes=minutes))
    assert [
        f"{run.now.astimezone(ZoneInfo('Europe/Berlin')):%d %H:%M}" for run in Run.objects.order_by("id")
    ] == expected


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ("30 minutes", ["25 01:00", "25 01:30"]),
        ("1 day", ["25 23:00", "26 23:00"]),
        ("every week", ["25 23:00", "01 23:00"]),
    ],
)
def test_intervals(interval, expected):
    times = schedules.times_after(at("2026-10-25T00:40Z"), ZoneInfo("Europe/Berlin"), None, interval)
    assert [f"{moment:%d %H:%M}" for moment in islice(times, 2)] == expected


def test_after_downtime_the_latest_is_made_up_and_the_owner_hears_of_the_rest(mailoutbox, settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example"
    workflow = scheduled(
        "2026-06-01T09:00Z", node("Bad", "code", code="raise ValueError('private words')"), cron="0 9 * * mon"
    )
    workflow.owner = User.objects.create(username="boss", email="boss@example.org", is_superuser=True)
    workflow.save()
    for _ in range(2):
        watching.fire_due(at("2026-06-17T12:34Z"))
    assert [(run.now.day, run.now.hour, run.status) for run in Run.objects.order_by("id")] == [
        (1, 9, "skipped"),
        (8, 9, "skipped"),
        (15, 9, "queued"),
    ]
    failed = drive(Run.objects.get(status="queued"))
    assert failed.jsons["Tick"] == [{"scheduled_at": "2026-06-15T09:00:00Z"}]
    for _ in range(2):
        notifications.send_due()
    assert [(mail.subject, mail.to) for mail in mailoutbox] == [
        ("The workflow Test failed and missed 2 runs", ["boss@example.org"])
    ]
    assert all(
        "https://posts.example/workflows/runs/" in mail.body and "private" not in mail.body for mail in mailoutbox
    )
    client = browser_client("anonymous")
    client.force_login(workflow.owner)
    assert b"Runs that failed or were skipped" in client.get("/workflows/").content
    assert b"private words" in client.get(f"/workflows/runs/{failed.run.pk}/").content


def test_publishing_again_keeps_a_due_run_and_pausing_stops_them():
    workflow = scheduled("2026-06-01T09:00Z", cron="0 9 * * *")
    workflows.publish(workflow.pk)
    assert workflow.next_run_at == at("2026-06-01T09:00Z")
    assert workflows.set_paused(workflow.pk, True).next_run_at is None
    assert workflows.set_paused(workflow.pk, False).next_run_at > datetime.now(UTC)


class TestPostCreated:
    @pytest.fixture
    def load(self, tmp_path):
        return lambda *more: import_forum(write_jsonl(tmp_path / "forum.jsonl", [*small_forum().values(), *more]))

    def started(self):
        watching.follow_log()
        return [drive(run).jsons["New"][0]["post"]["raw"] for run in Run.objects.filter(status="queued").order_by("id")]

    def test_a_matching_post_starts_one_run_and_a_workflows_post_none(self, load):
        load()
        echo = node("Echo", "create_post", topic_id="{{ json.post.topic_id }}", raw="help again")
        published(node("New", "trigger:post_created", query="keywords:help", actor_username="anonymous"), echo)
        for topic_id, raw in ((1, "help"), (1, "fine"), (2, "help in private")):
            posting.reply(actor("sam"), topic_id, raw)
        assert (self.started(), self.started()) == (["help"], [])
        assert len(succeeding(listing(keywords="help again"))) == 1

    @pytest.mark.parametrize(("opted_in", "expected"), [(False, []), (True, ["new", "typed <!-- postsfilter:abc -->"])])
    def test_only_later_imports_and_only_on_request(self, load, opted_in, expected):
        published(node("New", "trigger:post_created", include_imported=opted_in))
        load()
        assert self.started() == []
        load(post(12, 1, 3, 9, "new"), post(13, 1, 4, 9, "typed <!-- postsfilter:abc -->"))
        assert self.started() == expected


def test_refresh(settings, tmp_path):
    nodes = node("Refresh", "refresh_forum"), listing()
    assert succeeding(*nodes) == []
    settings.POSTSFILTER_SOURCE = str(write_jsonl(tmp_path / "forum.jsonl", small_forum().values()))
    assert succeeding(*nodes, dry_run=True) == []
    assert len(succeeding(*nodes)) == 3
