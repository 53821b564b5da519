import pytest
from django.db import connection, transaction

from postsfilter import posting
from postsfilter.changes import recording
from postsfilter.models import Event, Post
from postsfilter.plugins import changes_committed
from tests.changes.helpers import log_events
from tests.helpers import actor

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def connect():
    receivers = []

    def connect(function):
        receivers.append(lambda events, **_: function(events))
        changes_committed.connect(receivers[-1])

    yield connect
    for receiver in receivers:
        changes_committed.disconnect(receiver)


def test_it_is_sent_after_the_commit_and_only_for_what_was_committed(connect):
    heard = []
    connect(lambda events: heard.append(([(e.position, e.post_id) for e in events], connection.in_atomic_block)))
    with transaction.atomic():
        log_events(1)
        transaction.set_rollback(True)
    with recording():
        with transaction.atomic():
            log_events(2)
            transaction.set_rollback(True)
        log_events(3)
        assert heard == []
    assert heard == [([(1, 3)], False)]


def test_a_failing_receiver_breaks_neither_the_write_nor_the_others(connect, caplog):
    heard = []
    connect(lambda events: connection.cursor().execute("SELECT * FROM no_such_table"))
    connect(lambda events: heard.extend(event.type for event in events))
    post = posting.create_topic(actor("system"), "Title", "Text")
    assert (Post.objects.get(), heard) == (post, ["topic.created", "post.created"])
    assert "no_such_table" in caplog.text


def test_a_large_write_is_numbered_by_its_writer_and_sent_in_batches(connect):
    log_events(*range(501))
    assert not Event.objects.filter(position=None).exists()
    batches = []
    connect(lambda events: batches.append([event.post_id for event in events]))
    log_events(*range(250))
    assert batches == [list(range(100)), list(range(100, 200)), list(range(200, 250))]
