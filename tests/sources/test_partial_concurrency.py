"""Partial imports beside other writers, with real connections in real threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from postsfilter import posting
from postsfilter.mirror import apply
from postsfilter.models import Event, Post, Topic
from postsfilter.sources import loader
from tests.helpers import actor, ids
from tests.sources.samples import post

pytestmark = pytest.mark.django_db(transaction=True)
on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")

NEW = [
    {"type": "member", "id": 3, "username": "kim"},
    {"type": "topic", "id": 3, "title": "Third", "created_at": "2026-01-05", "category": 9, "tags": [1]},
    post(30, 3, 1, 5, "damson", author=3),
    post(12, 1, 3, 5, "damson"),
    {"type": "assignment", "topic": 3, "member": 3},
]


@pytest.fixture(autouse=True)
def _mirror(transactional_db, load):
    load()


@pytest.fixture
def start():
    """Start work in a thread with a connection of its own, and return its future."""

    def run(work):
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        yield lambda work: pool.submit(run, work)


def wait_until_blocked():
    with connection.cursor() as cursor:
        for _ in range(3_000):
            if cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone():
                return
            time.sleep(0.01)
    raise AssertionError("No other writer is waiting.")


def created_ids():
    return sorted(Event.objects.filter(type="post.created").values_list("post_id", flat=True))


def test_changes_and_replies_at_once_lose_nothing(start):
    barrier = threading.Barrier(6)

    def apply_posts():
        barrier.wait()
        for number in range(3, 8):
            apply([*NEW[:3], *(post(100 * topic + number, topic, number, 6, "plum") for topic in (2, 1))])

    def reply(topic_id):
        barrier.wait()
        for _ in range(5):
            posting.reply(actor("sam"), topic_id, "plum")

    futures = [start(apply_posts) for _ in range(4)] + [start(lambda: reply(1)), start(lambda: reply(2))]
    for future in futures:
        future.result()
    assert len(ids("keywords:plum", "sam")) == 20
    assert list(Topic.objects.order_by("id").values_list("reply_count", flat=True)) == [11, 10, 0]
    assert Post.objects.get(pk=105).number == 5
    assert created_ids() == sorted(Post.objects.exclude(pk__in=[10, 11, 20]).values_list("id", flat=True))


def test_it_works_after_a_commit():
    with transaction.atomic():
        transaction.on_commit(lambda: apply(NEW))
    assert ids("keywords:damson", "system") == [30, 12]


@on_postgresql
@pytest.mark.parametrize("records", [NEW, NEW[1:2], NEW[3:4]])
def test_the_same_new_records_are_stored_once(start, records):
    with transaction.atomic():
        first = apply(records)
        second = start(lambda: apply(records))
        wait_until_blocked()
    assert first.changes
    assert not second.result().changes
    assert created_ids() == sorted(record["id"] for record in records if record["type"] == "post")


@on_postgresql
def test_an_open_change_holds_up_only_its_own_topics(start, archive):
    with transaction.atomic():
        apply([archive["forum"], archive["sam"], post(12, 1, 3, 9, "new", author=1)])
        start(lambda: apply([archive["forum"], post(21, 2, 2, 10, "other", author=1)])).result(timeout=30)
        start(lambda: posting.reply(actor("sam"), 2, "local")).result(timeout=30)
        start(lambda: posting.create_topic(actor("system"), "New member", "Text", tags=["new"])).result(timeout=30)
        same_topic = start(lambda: posting.reply(actor("sam"), 1, "local"))
        wait_until_blocked()
    assert same_topic.result().number == 4


@on_postgresql
def test_a_post_that_turns_up_in_an_unlocked_topic_makes_it_start_again(start, monkeypatch):
    lock, attempts = loader.lock_affected_rows, []

    def lock_and_be_overtaken(context):
        lock(context)
        attempts.append(set(context.locked_ids[Topic]))
        if len(attempts) == 1:
            start(lambda: apply([post(12, 2, 2, 4, "first here")])).result(timeout=30)

    monkeypatch.setattr(loader, "lock_affected_rows", lock_and_be_overtaken)
    summary = apply([post(12, 1, 3, 4, "then there", author=9)])
    assert attempts == [{1}, {2}, {1, 2}]
    assert (summary.changes, summary.notes) == ({("posts", "changed"): 1}, {"posts whose author is absent": 1})
    assert list(Topic.objects.order_by("id").values_list("reply_count", flat=True)) == [2, 0]
