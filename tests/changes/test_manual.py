"""The page on the change log."""

import pytest

from postsfilter import posting
from postsfilter.changes import BUILT_IN_TYPES
from postsfilter.changes.event_types import COLUMNS
from postsfilter.plugins import changes_committed
from postsfilter.tasks import run_due_tasks
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import CategoryFactory
from tests.docs.pages import PAGES, blocks, spans
from tests.helpers import actor


@pytest.mark.no_database
def test_it_lists_every_type_and_column():
    assert BUILT_IN_TYPES.union(*COLUMNS.values()) <= spans(PAGES["changes.md"])


@pytest.mark.django_db(transaction=True)
def test_its_examples_run(capsys):
    consumer, signal, plugin = examples = [{}, {}, {}]
    for code, names in zip(blocks("changes.md", "python"), examples, strict=True):
        exec(code, names)
    try:
        with temporary_registration() as registry:
            consumer["register"](registry)
            plugin["register"](registry)
            run_due_tasks()
            posting.create_topic(actor("system"), "Secret", "Text", category=CategoryFactory(readers=[]))
            post = posting.create_topic(actor("system"), "Public", "Text")
            plugin["pin"](post.topic, post.author)
            assert run_due_tasks() == []
    finally:
        changes_committed.disconnect(signal["show_changes"])
    created = "['topic.created', 'post.created']"
    assert capsys.readouterr().out.splitlines() == [
        created,
        created,
        "['topic.pinned']",
        f"New public post: {post.url}",
    ]
