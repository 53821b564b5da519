"""What pages, the API, the `posts` command, the health check and the admins are told about the mirror."""

import re
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.mail.backends import locmem
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from postsfilter.discourse import sync_discourse
from postsfilter.discourse.watch import WATCH_TASK
from postsfilter.extensions.registry import registry
from postsfilter.models import Member, SyncState, TaskState
from postsfilter.site import health
from postsfilter.tasks import runner
from tests.helpers import browser_client
from tests.web.forms import soup, texts

LONG_AGO = datetime(2020, 3, 4, 5, 6, 7, tzinfo=UTC)


def go_stale():
    SyncState.objects.update(permissions_at=LONG_AGO, current_at=LONG_AGO, error="Category 2 failed.")


def banner(client, path="/"):
    return " ".join(texts(soup(client.get(path)), "#mirror"))


def header(client):
    return client.get("/api/posts/").headers.get("PostsFilter-Mirror")


def run_posts():
    stdout, stderr = StringIO(), StringIO()
    call_command("posts", "", "--count", stdout=stdout, stderr=stderr)
    return stdout.getvalue(), stderr.getvalue()


def watch():
    """Runs the task as a worker does once it has the lock."""
    TaskState.objects.update(due_at=timezone.now())
    return runner._run_if_due(registry.periodic_tasks[WATCH_TASK])


def test_a_site_that_is_not_connected_says_nothing_and_is_healthy(boss):
    assert (banner(boss), header(boss), run_posts()[1]) == ("", None, "")
    assert health.check("/health/sync/") == (200, {"database": "ok", "sync": "ok"})


def test_a_current_mirror_gives_its_time_and_no_warning(connected, boss):
    for path in ("/", "/t/1", "/saved/", "/workflows/", "/reports/", "/api/docs/"):
        assert re.fullmatch(r"Small forum · last current \d+ \w+ \d{4}, \d\d:\d\d UTC", banner(boss, path))
    assert header(boss) == f'current-at="{SyncState.objects.get().current_at:%Y-%m-%dT%H:%M:%SZ}"'
    assert run_posts() == ("2\n", "")
    assert health.check("/health/sync/")[0] == 200


def test_an_incomplete_mirror_says_so_and_only_admins_see_how_far_it_is(connected):
    SyncState.objects.update(loaded_at=None, current_at=None, stage="Reading posts", fraction_done=0.4)
    member, admin = browser_client("mod"), browser_client("ada")
    assert "incomplete" in banner(member)
    assert ["40%" in banner(client) for client in (member, admin)] == [False, True]
    assert header(member) == "incomplete"
    assert run_posts()[0] == "2\n"
    assert "incomplete" in run_posts()[1]


def test_a_stale_mirror_warns_and_only_admins_see_why(connected):
    go_stale()
    member, admin = browser_client("mod"), browser_client("ada")
    warning = "has not confirmed its permissions since 4 Mar 2020, 05:06 UTC"
    assert warning in banner(member)
    assert warning in run_posts()[1]
    assert ["Category 2" in banner(client) for client in (member, admin)] == [False, True]
    assert header(member) == 'current-at="2020-03-04T05:06:07Z", stale'
    assert (banner(Client(), "/login/"), header(Client())) == ("", None)
    assert health.check("/health/sync/") == (503, {"database": "ok", "sync": "stale"})


def test_the_admins_are_told_once_for_each_outage(connected, boss, mailoutbox, caplog):
    for name in ("ada", "sam"):
        Member.objects.filter(username=name).update(
            user=User.objects.create(username=name, email=f"{name}@example.org")
        )
    User.objects.create(username="former", email="former@example.org", is_superuser=True, is_active=False)
    for outages in (1, 2):
        assert watch()
        go_stale()
        assert [watch(), watch()] == [True, True]
        assert len(mailoutbox) == caplog.text.count("The mirror is stale") == outages
        sync_discourse()
    assert mailoutbox[0].to == ["ada@example.org", "boss@example.org"]
    assert ["Category 2" in text for text in (caplog.text, mailoutbox[0].body)] == [True, False]


def test_a_failed_mail_is_tried_again_without_a_second_log_entry(connected, boss, mailoutbox, caplog, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    go_stale()
    with monkeypatch.context() as patch:
        patch.setattr(locmem.EmailBackend, "send_messages", refuse)
        assert not watch()
    assert [watch(), watch()] == [True, True]
    assert len(mailoutbox) == caplog.text.count("The mirror is stale") == 1


@pytest.mark.parametrize(("backend", "reason"), [("smtp", "no mail server"), ("locmem", "none has an e-mail address")])
def test_without_mail_the_log_says_so_once(connected, settings, caplog, backend, reason):
    settings.EMAIL_BACKEND = f"django.core.mail.backends.{backend}.EmailBackend"
    go_stale()
    assert [watch(), watch()] == [True, True]
    assert caplog.text.count(reason) == caplog.text.count("The mirror is stale") == 1
