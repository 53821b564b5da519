"""Real connections in real threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from postsfilter import NotFound, posting
from postsfilter.db.connection import consistent_reads, write_transaction
from postsfilter.models import Category, Member, Post, Tag, Topic
from postsfilter.testing.factories import CategoryFactory, MemberFactory, PostFactory, TopicFactory
from tests.helpers import actor, ids

pytestmark = pytest.mark.django_db(transaction=True)


def in_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


def at_once(work, threads=8):
    barrier = threading.Barrier(threads)

    def wait_and_work():
        barrier.wait()
        return work()

    with ThreadPoolExecutor(threads) as pool:
        return [future.result() for future in [pool.submit(in_own_connection, wait_and_work) for _ in range(threads)]]


def test_replies_at_once_get_different_numbers():
    topic = PostFactory(author=MemberFactory(username="sam")).topic
    numbers = at_once(lambda: [posting.reply(actor("sam"), topic, "Text").number for _ in range(5)])
    assert sorted(number for each in numbers for number in each) == list(range(2, 42))
    assert Topic.objects.get().reply_count == 40


def test_first_writes_at_once_make_one_member_and_one_tag():
    at_once(lambda: posting.create_topic(actor("system"), "Title", "Text", tags=["new"]))
    assert (Member.objects.count(), Tag.objects.count(), len(ids("tag:new"))) == (1, 1, 8)


def test_during_an_import_reads_go_on_and_a_write_waits_and_obeys_it():
    post = PostFactory(topic=TopicFactory(category=CategoryFactory()), author=MemberFactory(username="sam"))
    with ThreadPoolExecutor(2) as pool:
        with write_transaction(exclusive=True):
            Category.objects.update(readers=[])
            write = pool.submit(in_own_connection, posting.reply, actor("sam"), post.topic, "Text")
            assert pool.submit(in_own_connection, ids, "").result(timeout=60) == [post.pk]
            with pytest.raises(TimeoutError):
                write.result(timeout=0.5)
        with pytest.raises(NotFound):
            write.result(timeout=60)


def test_an_export_sees_one_moment_and_holds_up_no_writer():
    topic = PostFactory().topic
    with consistent_reads(), ThreadPoolExecutor(1) as pool:
        assert Post.objects.count() == 1
        pool.submit(in_own_connection, posting.reply, actor("system"), topic, "Text").result(timeout=60)
        assert Post.objects.count() == 1
    assert Post.objects.count() == 2
