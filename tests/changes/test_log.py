"""What each kind of write puts in the log."""

from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.models import F

from postsfilter import InvalidInput, mirror, posting
from postsfilter.changes import BUILT_IN_TYPES, muted, row_events
from postsfilter.changes.event_types import COLUMNS
from postsfilter.models import Event, Post, Topic
from postsfilter.plugins import record, recording
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import CategoryFactory, MemberFactory, PostFactory, TagFactory
from tests.changes.helpers import log_events, logged
from tests.helpers import actor
from tests.workflows.helpers import new_topic, run_chain

pytestmark = pytest.mark.django_db


@pytest.fixture
def ada():
    MemberFactory(username="ada", admin=True)
    return actor("ada")


def test_a_new_topic_is_one_write_by_its_author(ada):
    tag = TagFactory(name="bug")
    post = posting.create_topic(ada, "Title", "Text", tags=["bug"])
    reply = posting.reply(ada, post.topic, "More", reply_to=1)
    assert logged("position", "type", "topic_id", "post_id") == [
        (1, "topic.created", post.topic_id, None),
        (2, "post.created", post.topic_id, post.pk),
        (3, "post.created", post.topic_id, reply.pk),
    ]
    assert set(logged("actor", "actor_id", "origin")) == {("ada", ada.member.pk, "local")}
    first, second, third = logged("transaction")
    assert first == second != third
    topic_values, _, reply_values = logged("after")
    assert (topic_values["tag_ids"], reply_values["number"], reply_values["reply_to"]) == ([tag.pk], 2, 1)


def test_each_write_logs_what_was_there_before(ada):
    old, new = TagFactory(name="old"), TagFactory(name="new")
    post = PostFactory(like_count=2, topic__tags=[old])
    posting.set_likes(ada, post, 5)
    posting.set_likes(ada, post, 1)
    posting.set_hidden(ada, post, True)
    posting.set_hidden(ada, post, False)
    posting.tag_topic(ada, post.topic, replace=["new"])
    posting.close_topic(ada, post.topic, "completed")
    posting.close_topic(ada, post.topic, "duplicate")
    posting.reopen_topic(ada, post.topic)
    posting.delete_post(ada, post)
    assert logged("type", "before", "after") == [
        ("post.liked", {"like_count": 2}, {"like_count": 5}),
        ("post.unliked", {"like_count": 5}, {"like_count": 1}),
        ("post.hidden", {"hidden": False}, {"hidden": True}),
        ("post.unhidden", {"hidden": True}, {"hidden": False}),
        ("topic.untagged", {"tag_ids": [old.pk]}, {"tag_ids": []}),
        ("topic.tagged", {"tag_ids": []}, {"tag_ids": [new.pk]}),
        ("topic.closed", {"closed": False, "close_reason": None}, {"closed": True, "close_reason": "completed"}),
        ("topic.changed", {"close_reason": "completed"}, {"close_reason": "duplicate"}),
        (
            "topic.reopened",
            {"closed": True, "close_reason": "duplicate"},
            {"closed": False, "close_reason": "reopened"},
        ),
        ("topic.deleted", {"deleted": False}, {"deleted": True}),
        ("post.deleted", {"deleted": False}, {"deleted": True}),
    ]
    assert set(logged("actor", "topic_id")) == {("ada", post.topic_id)}


def test_an_edit_keeps_the_earlier_text_and_its_exact_time(ada):
    post = PostFactory(raw="Old", topic__title="Was", created_at=datetime(2020, 1, 2, 3, 4, 5, 678_901, UTC))
    posting.edit_post(ada, post, "New", title="Is")
    assert logged("type", "before") == [
        ("topic.edited", {"title": "Was", "slug": "was"}),
        ("post.edited", {"raw": "Old", "cooked": "<p>Old</p>\n", "updated_at": "2020-01-02T03:04:05.678901+00:00"}),
    ]


def test_the_tags_of_an_event_include_those_that_its_actor_cannot_see():
    secret, bug = TagFactory(readers=[]), TagFactory(name="bug")
    topic = PostFactory(topic__author=MemberFactory(username="sam"), topic__tags=[secret, bug]).topic
    posting.tag_topic(actor("sam"), topic, remove=["bug"])
    assert logged("before", "after") == [({"tag_ids": [secret.pk, bug.pk]}, {"tag_ids": [secret.pk]})]


def test_a_write_that_changes_nothing_or_fails_logs_nothing(ada):
    post = PostFactory(topic__tags=["bug"], topic__imported=True, imported=True)
    posting.edit_post(ada, post, post.raw, title=post.topic.title)
    posting.set_likes(ada, post, 0)
    posting.set_hidden(ada, post, False)
    posting.tag_topic(ada, post.topic, add=["bug"])
    posting.reopen_topic(ada, post.topic)
    post.topic.save()
    with pytest.raises(InvalidInput):
        posting.create_topic(ada, "Title", "Text", tags=["*"])
    with transaction.atomic():
        posting.delete_post(ada, post)
        transaction.set_rollback(True)
    assert logged("type") == []
    posting.set_likes(ada, post, 1)
    assert logged("position") == [1]


def test_saving_a_model_logs_the_change_to_the_stored_row():
    post, private, tag = PostFactory(like_count=1), CategoryFactory(), TagFactory()
    stale = Topic.objects.get()
    post.topic.category, post.topic.listed, post.topic.archived = private, False, True
    post.topic.save(update_fields=["category", "listed"])
    stale.save()
    post.like_count = F("like_count") + 2
    post.save()
    for row in (private, tag):
        row.readers = []
        row.save()
    assert logged("type", "subject_id", "after") == [
        ("topic.moved", None, {"category_id": private.pk}),
        ("topic.unlisted", None, {"listed": False}),
        ("topic.moved", None, {"category_id": None}),
        ("topic.listed", None, {"listed": True}),
        ("post.liked", None, {"like_count": 3}),
        ("category.changed", private.pk, {"readers": []}),
        ("tag.changed", tag.pk, {"readers": []}),
    ]


def test_a_rename_in_the_admin_is_logged_with_its_actor(client):
    login = User.objects.create(username="root", is_staff=True, is_superuser=True)
    MemberFactory(username="boss", user=login)
    sam = MemberFactory(username="sam")
    client.force_login(login)
    for fields in ({"username": "sam", "name": "Sam"}, {"username": "samuel"}):
        assert client.post(f"/admin/postsfilter/member/{sam.pk}/change/", fields).status_code == 302
    assert logged("type", "subject_id", "actor", "before") == [("member.changed", sam.pk, "boss", {"username": "sam"})]


def test_a_rename_at_the_source_is_logged():
    for username in ("sam", "sam", "samuel"):
        mirror.apply([{"type": "member", "id": 5, "username": username}], origin="apply")

    assert logged("type", "subject_id", "origin", "before") == [("member.changed", 5, "apply", {"username": "sam"})]


def test_a_workflows_writes_name_it_as_their_origin():
    assert run_chain(new_topic(), dry_run=True).status == run_chain(new_topic()).status == "success"
    assert logged("type", "origin", "actor") == [
        (f"{kind}.created", "workflow", "system") for kind in ("topic", "post")
    ]


@pytest.mark.no_database
@pytest.mark.parametrize("model", [Post, Topic])
def test_every_column_is_logged_but_for_bookkeeping(model):
    columns = {field.attname for field in model._meta.concrete_fields}
    for name in columns - {"id", "imported", "local_fields", "view_count", *Topic.COUNTERS}:
        for old, new in ((1, 2), (2, 1)):
            (event,) = row_events(model, {"id": 7, "topic_id": 8, name: old}, {name: new})
            assert (event.type in BUILT_IN_TYPES, event.before, event.after) == (True, {name: old}, {name: new})
    assert COLUMNS[model].keys() <= columns


def test_a_plugin_records_events_of_a_type_that_it_has_added(ada):
    event = Event(type="topic.pinned", topic_id=1, after={"until": datetime(2030, 1, 1, tzinfo=UTC)})
    with pytest.raises(ValueError, match="add_event_type"):
        record([event])
    with temporary_registration() as registry:
        for name in ("pinned", "post.created"):
            with pytest.raises(ImproperlyConfigured):
                registry.add_event_type(name)
        registry.add_event_type("topic.pinned")
        with recording(origin="pins", actor=ada.member):
            record([event])
            with muted():
                log_events(1)
            posting.create_topic(actor("system"), "Title", "Text")
    assert logged("type", "origin", "actor")[:2] == [
        ("topic.pinned", "pins", "ada"),
        ("topic.created", "pins", "system"),
    ]
    assert len(set(logged("transaction"))) == 1
