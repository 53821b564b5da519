import re

import pytest

from postsfilter import NotFound
from postsfilter.testing.factories import PostFactory
from postsfilter_reports.mcp.memory import SessionMemory
from postsfilter_reports.mcp.tools import Reading
from postsfilter_workflows.runtime import audience
from tests.helpers import actor

pytestmark = pytest.mark.django_db


def test_an_assistant_finds_a_topic_and_reads_it():
    first = PostFactory(raw="The quokka build fails.")
    PostFactory(topic=first.topic, raw="Clear its cache.")
    reading = Reading(actor("anonymous"))
    listed = reading.list_topics(search="why does my quokka fail?")
    assert re.match(r"Query: \(?keywords:quokka,fail\b.* order:relevance\n", listed)
    assert f'"id":{first.topic_id},' in listed
    assert "quokka build" in reading.list_posts("post_type:first", search="quokka")
    assert reading.count_posts("post_type:reply", search='"quokka"').endswith('{"count":0}')
    for figures in (reading.post_statistics(search="quokka"), reading.summarize_posts(search="quokka")):
        assert ("keywords:quokka" in figures, bool(re.search(r'"(count|posts)":1,', figures))) == (True, True)
    page, _, cursor = reading.get_topic(first.topic_id, limit=1).partition("next_cursor: ")
    assert ("quokka" in page, "cache" in page) == (True, False)
    assert "cache" in reading.get_topic(first.topic_id, cursor=cursor)
    with pytest.raises(NotFound):
        Reading(actor("anonymous")).get_topic(first.topic_id + 1)


def test_a_whisper_that_is_only_counted_has_been_read():
    PostFactory(topic=PostFactory(raw="Open").topic, raw="Quiet", whisper=True)
    listed = Reading(actor("system"), memory := SessionMemory()).list_topics("order:oldest max_results:1")
    assert ('"match_count":2' in listed, "Quiet" in listed) == (True, False)
    assert audience.WHISPER in memory.recall()
