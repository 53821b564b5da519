import pytest

from postsfilter.testing import factories, make_group, make_member, make_post, make_topic
from postsfilter.testing.factories import PostFactory
from tests.helpers import ids

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("name", factories.__all__)
def test_every_factory_works_without_arguments(name):
    first, second = getattr(factories, name).create_batch(2)
    assert first.pk < second.pk


def test_posts_are_numbered_counted_and_indexed():
    first = PostFactory(raw="It **crashes**", topic__tags=["bug"])
    replies = PostFactory.create_batch(2, topic=first.topic)
    assert [post.number for post in replies] == [2, 3]
    assert "<strong>crashes</strong>" in first.cooked
    assert ids("keywords:crash tag:bug topic_replies:2") == [first.pk]


def test_the_shorthands_take_their_main_fields_by_position():
    sam = make_member("sam")
    make_group("crew", [sam])
    post = make_post("Hello", make_topic("Greetings", ["intro"]), author=sam, number=7)
    assert (post.number, post.topic.slug) == (7, "greetings")
    assert ids("group:crew tag:intro keywords:hello") == [post.pk]
