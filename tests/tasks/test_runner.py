import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.utils import timezone

from postsfilter.discourse import Unavailable
from postsfilter.models import TaskState
from postsfilter.site import health
from postsfilter.tasks import monitoring, run_due_tasks, running_tasks
from postsfilter.testing import temporary_registration
from tests.changes.helpers import in_own_connection, log_events, logged
from tests.helpers import output_of
from tests.workflows.helpers import until

with_threads = pytest.mark.django_db(transaction=True)


@pytest.fixture
def registry():
    with temporary_registration() as registry:
        yield registry


def run_early():
    TaskState.objects.update(due_at=timezone.now())
    return run_due_tasks()


def seconds_until_due(name):
    return (TaskState.objects.get(name=name).due_at - timezone.now()).total_seconds()


@with_threads
def test_a_periodic_task_runs_when_it_is_due_and_pruning_is_one(registry):
    runs = []
    registry.add_periodic_task("count", lambda: runs.append(1), seconds=lambda: 500)
    log_events(1, days_ago=40)
    assert monitoring.find_problems() == ["The change log is not being pruned."]
    for _ in range(2):
        output_of("run_tasks", "--once")
    assert (runs, logged("type"), monitoring.find_problems()) == ([1], [], [])
    assert 400 < seconds_until_due("count") <= 500
    run_early()
    assert runs == [1, 1]


@with_threads
def test_a_failing_consumer_backs_off_is_reported_and_holds_up_no_other(registry, caplog):
    picky, other = [], []
    registry.add_consumer("picky", lambda event: picky.append(6 // event.post_id))
    registry.add_consumer("other", lambda event: other.append(event.post_id))
    run_due_tasks()
    log_events(1, 0, 2, 0, 3)
    with pytest.raises(CommandError, match="failed: picky"):
        output_of("run_tasks", "--once")
    assert (picky, other) == ([6], [1, 0, 2, 0, 3])
    assert health.check("/health/tasks/") == (200, {"database": "ok", "tasks": "ok"})

    assert run_early() == run_early() == ["picky"]
    assert run_due_tasks() == []
    assert [record.args[1] for record in caplog.records] == [5, 10, 20]
    assert health.check("/health/tasks/") == (503, {"database": "ok", "tasks": "stuck"})
    (warning,) = monitoring.check_tasks(["default"])
    assert "picky has failed 3 times in a row. It could not handle post.liked at position 2: ZeroDiv" in warning.msg

    for name, refusal in (("other", "not failing"), ("nobody", "No consumer is called")):
        with pytest.raises(CommandError, match=refusal):
            output_of("run_tasks", "--skip", name)
    assert output_of("run_tasks", "--skip", "picky") == "picky has skipped post.liked at position 2.\n"
    run_due_tasks()
    assert (picky, monitoring.find_problems()) == ([6, 3], [])


@with_threads
@pytest.mark.parametrize(
    ("error", "text", "has_traceback"), [(Unavailable("Down."), "Down.", False), (KeyError(1), "KeyError(1)", True)]
)
def test_only_an_unexpected_failure_is_logged_with_a_traceback(registry, caplog, error, text, has_traceback):
    def fail():
        raise error

    registry.add_periodic_task("failing", fail, seconds=60)
    assert run_due_tasks() == ["failing"]
    assert [(record.args[2], bool(record.exc_info)) for record in caplog.records] == [(text, has_traceback)]


@with_threads
def test_a_consumer_that_fails_but_gets_further_keeps_short_pauses(registry):
    tried = []

    def fail_at_first(event):
        tried.append(event.post_id)
        assert tried.count(event.post_id) == 2

    registry.add_consumer("flaky", fail_at_first)
    run_due_tasks()
    log_events(1, 2, 3)
    assert run_early() == run_early() == run_early() == ["flaky"]
    assert TaskState.objects.get(name="flaky").failures == 1
    assert (run_early(), tried) == ([], [1, 1, 2, 2, 3, 3])


@with_threads
def test_a_slow_consumer_runs_in_one_worker_and_holds_up_no_other(registry):
    slow, quick, release = [], [], threading.Event()
    registry.add_consumer("slow", lambda event: (slow.append(event.post_id), release.wait(60)))
    registry.add_consumer("quick", lambda event: quick.append(event.post_id))
    run_due_tasks()
    log_events(1)
    with running_tasks(), running_tasks(), ThreadPoolExecutor(1) as pool:
        try:
            until(lambda: slow)
            log_events(2)
            until(lambda: quick == [1, 2])
            assert pool.submit(in_own_connection, run_due_tasks).result(30) == []
            assert slow == [1]
        finally:
            release.set()
        until(lambda: len(slow) > 1)
    assert slow == quick == [1, 2]


@with_threads
def test_work_that_waits_is_reported_when_nothing_runs_it(registry):
    registry.add_consumer("idle", print)
    assert "idle has never run" in monitoring.find_problems()[0]
    run_due_tasks()
    log_events(1, days_ago=0.1)
    TaskState.objects.update(due_at=timezone.now() - timedelta(hours=2))
    assert monitoring.find_problems() == [
        "The task prune_change_log is more than an hour overdue.",
        "The consumer idle is more than an hour behind the change log.",
    ]


@pytest.mark.no_database
def test_a_mistaken_registration_is_refused_or_reported(registry):
    async def never_awaited(event):
        pass

    for name, handle, types in (
        ("../up", print, None),
        ("prune_change_log", print, None),
        ("fine", never_awaited, None),
        ("fine", "print", None),
        ("fine", print, "post.created"),
        ("fine", print, []),
    ):
        with pytest.raises(ImproperlyConfigured):
            registry.add_consumer(name, handle, types=types)
    with pytest.raises(ImproperlyConfigured):
        registry.add_periodic_task("fine", print, seconds=0)
    registry.add_consumer("fine", print, types=["post.created", "post.craeted"])
    assert [warning.msg for warning in monitoring.check_consumers()] == [
        "The consumer fine asks for the unknown event type 'post.craeted'."
    ]
