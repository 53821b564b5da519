import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection

from postsfilter.site import rate_counts
from postsfilter.site.rate_counts import SharedCounter

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def key():
    return uuid.uuid4().hex


def test_no_count_is_lost_between_connections(key):
    def count(_):
        try:
            return [SharedCounter().add(key)[0] for _ in range(25)]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert sorted(used for counts in threads.map(count, range(4)) for used in counts) == list(range(1, 101))


def test_a_minute_starts_with_its_first_request_and_ended_ones_are_deleted(key, monkeypatch):
    counter, start = SharedCounter(), float(int(time.time()))

    def add(name, seconds):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: start + seconds)
            return counter.add(name)

    assert [add(key, 0), add(key, 59)] == [(1, start + 60), (2, start + 60)]
    counter.subtract(key)
    assert [add(key, 59), add(key, 60)] == [(2, start + 60), (1, start + 120)]
    monkeypatch.setattr(rate_counts, "_PRUNE_CHANCE", 1)
    add(f"{key} later", 200)
    assert rate_counts._execute("SELECT key FROM postsfilter_site_ratecount") == [(f"{key} later",)]


def test_limits_still_hold_while_the_database_takes_no_writes(key, monkeypatch):
    def refuse(*_):
        raise OperationalError("cannot execute INSERT in a read-only transaction")

    monkeypatch.setattr(rate_counts, "_execute", refuse)
    assert [SharedCounter().add(key)[0] for _ in range(3)] == [1, 2, 3]
