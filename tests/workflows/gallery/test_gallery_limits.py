"""A template's list is whole, or says that it is not."""

from datetime import timedelta

import pytest

from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows import gallery
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.services import runs
from tests.helpers import NOW
from tests.workflows.helpers import drive

pytestmark = pytest.mark.django_db

YESTERDAY = NOW - timedelta(days=1)


def report(key, **limits):
    definition = gallery.build_template(key).as_json()
    definition["nodes"][2]["parameters"] |= limits
    result = drive(runs.start(read_definition(definition), now=NOW, dry_run=True))
    assert result.status == "success", result.error
    return result.jsons["Report"][0]["text"]


def test_a_busy_week():
    for number in range(200):
        PostFactory(topic=TopicFactory(title=f"Liked {number}"), created_at=YESTERDAY, like_count=1)
    whole = report("weekly_digest")
    assert (whole.partition("## New topics")[2].count("- ["), "These are" in whole) == (200, False)
    assert "More are waiting" not in report("unanswered_questions")

    PostFactory(topic=TopicFactory(title="Quiet"), created_at=YESTERDAY)
    assert "These are the 200 most liked of 201 new topics." in report("weekly_digest")
    assert "new topics may be missing" in report("weekly_digest", max_results=5)
    assert "More are waiting" in report("unanswered_questions")


def test_a_new_topic_is_listed_behind_many_liked_replies():
    topic = PostFactory(created_at=NOW - timedelta(days=30)).topic
    for _ in range(200):
        PostFactory(topic=topic, created_at=YESTERDAY, like_count=1)
    PostFactory(topic=TopicFactory(title="Quiet"), created_at=YESTERDAY)
    text = report("weekly_digest")
    assert ("[Quiet]" in text, "From 201 posts." in text, "missing" in text) == (True, True, False)
