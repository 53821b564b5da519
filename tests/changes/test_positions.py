"""Real writers and readers, in threads with connections of their own."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from postsfilter import posting
from postsfilter.changes import assign_positions, consumers, recording
from postsfilter.db import write_transaction
from postsfilter.extensions.events import Consumer
from postsfilter.models import ChangeLog, Event, Post
from postsfilter.testing.factories import MemberFactory, PostFactory
from tests.changes.helpers import in_own_connection, log_events, logged
from tests.helpers import actor

pytestmark = pytest.mark.django_db(transaction=True)
on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")


def start_consumer(name):
    seen = []
    consumer = Consumer(name, seen.append, None, None)
    consumers.deliver(consumer)
    return consumer, seen


@on_postgresql
def test_a_transaction_that_commits_late_is_not_missed_and_holds_nobody_up():
    MemberFactory(username="ada", admin=True)
    slow, quick = PostFactory.create_batch(2)
    consumer, seen = start_consumer("reader")
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        posting.set_likes(actor("ada"), slow, 1)
        pool.submit(in_own_connection, posting.set_likes, actor("ada"), quick, 1).result(60)
        pool.submit(in_own_connection, consumers.deliver, consumer).result(60)
        assert [event.post_id for event in seen] == [quick.pk]
    consumers.deliver(consumer)
    assert [(event.position, event.post_id) for event in seen] == [(1, quick.pk), (2, slow.pk)]
    assert seen[0].pk > seen[1].pk


@on_postgresql
def test_a_write_stays_whole_and_follows_one_that_committed_during_it():
    with ThreadPoolExecutor(1) as pool, recording():
        log_events(1)
        pool.submit(in_own_connection, log_events, 2).result(60)
        log_events(3)
    assert logged("post_id") == [2, 1, 3]


def test_no_consumer_misses_or_reorders_an_event_of_concurrent_writers():
    MemberFactory(username="ada", admin=True)
    posts = PostFactory.create_batch(4)
    readers = [start_consumer(name) for name in ("one", "two")]
    finished = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        for turn in range(6):
            with write_transaction(), recording():
                for post in sorted(chance.sample(posts, 2), key=lambda post: post.pk):
                    posting.set_likes(actor("ada"), post, seed * 100 + turn + 1)
                    finished.wait(chance.random() / 100)
                transaction.set_rollback(turn == 3)

    def read(consumer):
        while not finished.wait(0.005):
            consumers.deliver(consumer)
        consumers.deliver(consumer)

    with ThreadPoolExecutor(6) as pool:
        reads = [pool.submit(in_own_connection, read, consumer) for consumer, _ in readers]
        try:
            list(pool.map(in_own_connection, [write] * 4, range(4)))
        finally:
            finished.set()
        for future in reads:
            future.result(60)

    for _, seen in readers:
        assert [event.position for event in seen] == list(range(1, 41))
        assert [len(list(events)) for _, events in groupby(event.transaction for event in seen)] == [2] * 20
        for post in Post.objects.all():
            history = [event for event in seen if event.post_id == post.pk]
            assert all(earlier.after == later.before for earlier, later in pairwise(history))
            assert history[-1].after == {"like_count": post.like_count}


def test_a_reader_does_not_wait_for_an_import():
    log_events(1)
    with ThreadPoolExecutor(1) as pool, write_transaction(exclusive=True):
        log_events(2)
        assert pool.submit(in_own_connection, assign_positions).result(20).last_position == 1


@pytest.mark.parametrize("without_state_row", [False, True])
def test_after_a_flush_the_log_starts_again_in_a_new_epoch(without_state_row):
    log_events(1, 2)
    epoch = assign_positions().epoch
    call_command("flush", interactive=False, inhibit_post_migrate=without_state_row)
    log_events(3)
    assert (logged("position", "post_id"), Event.objects.count()) == ([(1, 3)], 1)
    assert ChangeLog.load().epoch != epoch
