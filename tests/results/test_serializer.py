import csv
import io
import json

import pytest

from postsfilter import serialize_posts
from postsfilter.content import markup
from postsfilter.models import Category, Member, Post, Tag
from postsfilter.results import formats
from postsfilter.results.serializer import field_names
from postsfilter.testing.factories import PostFactory, TopicFactory
from tests.helpers import NOW, actor, run

pytestmark = pytest.mark.usefixtures("forum")


def test_fields():
    tags = Tag.objects.filter(name__in=["urgent", "bug", "legal-hold"])
    topic = TopicFactory(title="Hello, world", tags=tags, category=Category.objects.get(pk=2), close_reason="completed")
    PostFactory(topic=topic)
    post = PostFactory(
        raw="a **b** &lt;c", topic=topic, author=Member.objects.get(pk=3), created_at=NOW, like_count=4, score=1.5
    )
    for flags in ({}, {"whisper": True}, {"hidden": True}, {"deleted": True}):
        PostFactory(topic=topic, reply_to=2, **flags)
    (serialized,) = serialize_posts([post], actor("sam"))
    assert serialized == {
        "id": post.pk,
        "topic_id": topic.pk,
        "topic_title": "Hello, world",
        "topic_slug": "hello-world",
        "post_number": 2,
        "post_url": f"/t/hello-world/{topic.pk}/2",
        "username": "sam",
        "user_id": 3,
        "created_at": "2026-06-15T12:00:00Z",
        "updated_at": "2026-06-15T12:00:00Z",
        "raw": "a **b** &lt;c",
        "cooked": "<p>a <strong>b</strong> &lt;c</p>\n",
        "excerpt": "a b <c",
        "like_count": 4,
        "reply_count": 1,
        "score": 1.5,
        "category_id": 2,
        "category_name": "Bugs",
        "tags": ["bug", "urgent"],
        "close_reason": "completed",
        "accepted_answer": False,
        "url": None,
        "reply_to_post_number": None,
        "whisper": False,
        "hidden": False,
    }
    assert list(serialized) == field_names()
    for_admin = serialize_posts([post], actor("ada"), include_raw=False, include_cooked=False)[0]
    assert (for_admin["tags"], for_admin["reply_count"]) == (["bug", "legal-hold", "urgent"], 1)
    assert serialized.keys() - for_admin.keys() == {"raw", "cooked"}


def test_posts_that_the_actor_may_not_see_are_left_out():
    assert {post["id"] for post in serialize_posts(Post.objects.all())} == {post.pk for post in run("").search()}


@pytest.mark.parametrize("size", [5, 1000])
def test_a_page_takes_a_constant_number_of_queries(size, django_assert_num_queries):
    found = run("tag:*", "sam")
    posts = found.page(size).posts
    with django_assert_num_queries(5):
        serialize_posts(posts, found.guardian)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"])
def test_a_csv_cell_is_never_a_formula(text):
    post = PostFactory(raw=text, topic=TopicFactory(title=text, tags=[text]), score=-2)
    (row,) = csv.DictReader(io.StringIO("".join(formats.stream_csv(serialize_posts([post]))), newline=""))
    assert row["raw"] == row["topic_title"] == row["tags"] == "'" + text
    assert float(row["score"]) == -2


def test_json_forms_read_back():
    posts = serialize_posts([PostFactory(raw="a\u2028b\x85c\x1b"), PostFactory()])
    assert [json.loads(line) for line in "".join(formats.stream_jsonl(posts)).splitlines()] == posts
    assert json.loads("".join(formats.stream_json(posts))) == posts
    assert json.loads("".join(formats.stream_json([]))) == []


def test_an_excerpt_is_short_plain_text():
    assert markup.excerpt("<p>one</p><p>two<br>th<b>ree</b></p>") == "one two three"
    assert markup.excerpt(markup.cook("word " * 500)) == ("word " * 60).strip() + "…"
    assert len(markup.excerpt("字" * 500)) == 300
