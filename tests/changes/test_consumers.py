"""Delivery and pruning, without the threads that run them."""

import pytest

from postsfilter.changes import assign_positions, consumers, pruning
from postsfilter.extensions.events import Consumer
from postsfilter.models import ConsumerCursor
from tests.changes.helpers import log_events, logged

pytestmark = pytest.mark.django_db


def start(handle, types=None, on_gap=None):
    consumer = Consumer("reader", lambda event: handle(event.post_id), types, on_gap)
    consumers.deliver(consumer)
    return consumer


def test_a_new_consumer_starts_at_the_present_and_gets_its_types_once():
    log_events(-1)
    seen = []
    consumer = start(seen.append, types={"post.liked"})
    assert not consumers.has_work(consumer)
    log_events(*range(230))
    log_events(-2, type="post.hidden")
    assert consumers.has_work(consumer)
    consumers.deliver(consumer)
    consumers.deliver(consumer)
    assert (seen, consumers.has_work(consumer)) == (list(range(230)), False)


def test_the_event_that_failed_comes_again_before_any_later_one():
    seen = []

    def handle(post_id):
        seen.append(post_id)
        if seen == [1, 2]:
            raise OSError("unreachable")

    consumer = start(handle)
    log_events(1, 2, 3)
    with pytest.raises(consumers.DeliveryError, match=r"post.liked at position 2: OSError\('unreachable'\)"):
        consumers.deliver(consumer)
    consumers.deliver(consumer)
    assert seen == [1, 2, 2, 3]


def test_a_consumer_that_is_stopped_keeps_its_place():
    seen = []
    consumer = start(seen.append)
    log_events(1, 2, 3)
    consumers.deliver(consumer, should_stop=lambda: len(seen) == 2)
    assert (seen, consumers.get_position("reader")) == ([1, 2], 2)


def test_a_process_that_lost_the_lock_does_not_move_the_cursor_back():
    consumer = start(lambda _: ConsumerCursor.objects.update(position=9))
    log_events(1)
    with pytest.raises(consumers.DeliveryError, match="Another process"):
        consumers.deliver(consumer)
    assert consumers.get_position("reader") == 9


def test_pruning_leaves_a_days_margin_and_no_hole(settings):
    log_events(*range(1_100), days_ago=31.1)
    log_events(1, days_ago=30.9)
    log_events(2, days_ago=40)
    log_events(3, days_ago=1)
    settings.POSTSFILTER_CHANGE_LOG_DAYS = 10**9
    pruning.prune()
    assert assign_positions().pruned_through == 0
    del settings.POSTSFILTER_CHANGE_LOG_DAYS
    pruning.prune()
    assert (logged("post_id"), assign_positions().pruned_through) == ([1, 2, 3], 1_100)
    settings.POSTSFILTER_CHANGE_LOG_DAYS = 7
    pruning.prune()
    log_events(4)
    assert logged("position", "post_id") == [(1_103, 3), (1_104, 4)]


def test_a_consumer_is_told_of_a_gap_and_then_gets_what_is_left():
    seen = []
    consumer = start(seen.append, on_gap=lambda: seen.append("gap"))
    log_events(1, 2, days_ago=40)
    log_events(3)
    pruning.prune()
    consumers.deliver(consumer)
    assert seen == ["gap", 3]


def test_pruning_during_a_delivery_is_noticed():
    seen = []
    consumer = start(
        lambda post_id: (seen.append(post_id), post_id or pruning.prune()), on_gap=lambda: seen.append("gap")
    )
    log_events(*range(150), days_ago=40)
    consumers.deliver(consumer)
    assert seen == [*range(100), "gap"]


def test_without_on_gap_a_consumer_stops_until_the_gap_is_skipped():
    seen = []
    consumer = start(seen.append)
    log_events(1, days_ago=40)
    log_events(2)
    pruning.prune()
    with pytest.raises(consumers.DeliveryError, match="run_tasks --skip reader"):
        consumers.deliver(consumer)
    assert (seen, consumers.skip(consumer)) == ([], "the pruned events through position 1")
    consumers.deliver(consumer)
    assert seen == [2]
