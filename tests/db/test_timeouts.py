from contextlib import suppress

import pytest
from django.db import connection

from postsfilter.db.timeouts import time_limit
from postsfilter.models import Post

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
