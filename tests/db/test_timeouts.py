import threading
import time
from contextlib import suppress

import pytest
from django.db import connection

from postsfilter.db.connection import memory_for_pass
from postsfilter.db.timeouts import Cancellation, QueryTimeout, cancellable, time_limit
from postsfilter.models import Post
from tests.helpers import ENDLESS

pytestmark = pytest.mark.django_db


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL's timeout can cancel a rollback.")
@pytest.mark.parametrize("fails", [False, True])
def test_an_inner_limit_is_lifted_before_its_savepoint_ends(fails):
    timeouts = set()

    def record(execute, sql, *arguments):
        if sql.startswith(("ROLLBACK", "RELEASE")):
            timeouts.add(connection.connection.execute("SHOW statement_timeout").fetchone()[0])
        return execute(sql, *arguments)

    with time_limit(60), connection.execute_wrapper(record), suppress(KeyError), time_limit(30):
        Post.objects.count()
        if fails:
            raise KeyError
    assert timeouts == {"0"}


def test_an_outer_limit_holds_after_an_inner_one():
    with pytest.raises(QueryTimeout), time_limit(0.5), connection.cursor() as cursor:  # noqa: PT012
        Post.objects.count()
        with time_limit(0.4):
            Post.objects.count()
        # The inner limit has lifted PostgreSQL's timeout, so this would never end if the outer were not set again.
        cursor.execute(f"SELECT {ENDLESS}")


def test_a_cancellation_stops_the_running_statement_and_no_later_one():
    cancellation = Cancellation()
    timer = threading.Timer(0.2, cancellation.cancel)
    timer.start()
    with pytest.raises(QueryTimeout), cancellable(cancellation), time_limit(3_600), connection.cursor() as cursor:
        cursor.execute(f"SELECT {ENDLESS}")
    timer.join()
    with time_limit():
        assert Post.objects.count() == 0


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite asks whether to stop while a statement runs.")
def test_a_statement_that_starts_just_after_the_cancel_request_is_stopped():
    cancellation = Cancellation()
    canceller = threading.Thread(target=cancellation.cancel)

    def start_late(execute, *arguments):
        canceller.start()
        time.sleep(0.5)
        return execute(*arguments)

    with (
        pytest.raises(QueryTimeout),
        cancellable(cancellation),
        time_limit(60),
        connection.cursor() as cursor,
        connection.execute_wrapper(start_late),
    ):
        cursor.execute("SELECT pg_sleep(10)")
    canceller.join()
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_sleep(0.5)")
        assert cursor.fetchone() == (1,)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="The setting is PostgreSQL's.")
@pytest.mark.parametrize(("before", "during"), [("4MB", "64MB"), ("1GB", "1GB")])
def test_a_pass_gets_more_memory_and_never_less(before, during):
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL work_mem = '{before}'")
        with memory_for_pass(connection.alias):
            assert cursor.execute("SHOW work_mem").fetchone() == (during,)
        assert cursor.execute("SHOW work_mem").fetchone() == (before,)
