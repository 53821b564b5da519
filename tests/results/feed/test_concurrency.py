"""The feed reads one moment, whatever commits meanwhile."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from postsfilter.results.feed import pages
from tests.results.feed.helpers import PRIVATE, Follower

pytestmark = pytest.mark.django_db(transaction=True)


def commit_after(monkeypatch, name, write):
    """Let another connection commit a write, once, just after the feed has called this function."""
    function = getattr(pages, name)

    def in_own_connection():
        write()
        connection.close()

    def call_and_write(*arguments):
        monkeypatch.setattr(pages, name, function)
        result = function(*arguments)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(in_own_connection).result(timeout=60)
        return result

    monkeypatch.setattr(pages, name, call_and_write)


def test_writes_that_commit_during_a_read(source, monkeypatch):
    kim = Follower("kim")
    source.set("post", 12, raw="Seen").apply()
    commit_after(monkeypatch, "_present_cursor", source.set("post", 12, raw="Too late").apply)
    assert [change["post"]["raw"] for change in kim.read().results] == ["Seen"]
    assert [change["post"]["raw"] for change in kim.read().results] == ["Too late"]

    # On PostgreSQL, the feed sees this write before its events have positions.
    source.set("topic", 1, category=PRIVATE).apply()
    commit_after(monkeypatch, "assign_positions", source.add_post(14, 1).set("post", 13, deleted=True).apply)
    assert kim.catch_up() == [("remove", 11), ("remove", 12), ("remove", 13)]
    assert kim.catch_up() == []
