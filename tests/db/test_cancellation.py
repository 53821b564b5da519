import threading
import time

import pytest
from django.db import connection

from postsfilter.db.timeouts import Cancellation, QueryTimeout, cancellable, time_limit


@pytest.mark.django_db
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
