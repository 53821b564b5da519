"""What an import writes to the change log."""

import pytest
from django.contrib.auth.models import User

from postsfilter import Guardian, posting
from postsfilter.db import batches
from postsfilter.extensions.registry import registry
from postsfilter.mirror import SourceError, apply
from postsfilter.models import Event
from tests.helpers import actor
from tests.sources.samples import deletion, post


def events_of(write):
    last = Event.objects.order_by("id").last()
    write()
    events = Event.objects.filter(id__gt=last.pk if last else 0).order_by("id")
    return [(event.type, event.post_id or event.topic_id or event.subject_id, event.before) for event in events]


def test_a_first_or_replacing_import_logs_one_event_and_an_unchanged_one_none(load, archive):
    archive["forum"]["url"] = "https://one.example"
    assert events_of(load) == [("forum.imported", None, {})]
    assert events_of(load) == []
    archive["forum"]["url"] = "https://two.example"
    assert events_of(lambda: load(replace=True)) == [("forum.imported", None, {})]


def test_events_carry_their_origin(load, archive):
    load()
    apply([post(12, 1, 3, 4, "new")])
    apply([deletion("post", 12)], origin="webhook")
    with pytest.raises(SourceError, match="An origin is"):
        apply([deletion("post", 11)], origin="")
    load([archive["post10"] | {"like_count": 1}], partial=True)
    assert list(Event.objects.order_by("id").values_list("type", "origin", "actor_id")) == [
        ("forum.imported", "import", None),
        ("post.created", "apply", None),
        ("post.deleted", "webhook", None),
        ("post.liked", "import", None),
    ]


def test_what_vanishes_from_a_full_import_is_logged(load, archive):
    load()
    for name in ("mod", "vip", "bug", "topic2", "post20", "solution", "assignment"):
        del archive[name]
    assert events_of(lambda: load(allow_older=True)) == [
        ("member.changed", 2, {"deleted": False}),
        ("category.changed", 2, {"deleted": False}),
        ("tag.changed", 1, {"deleted": False}),
        ("topic.untagged", 1, {"tag_ids": [1]}),
        ("topic.deleted", 2, {"deleted": False}),
        ("post.changed", 11, {"author_id": 2}),
        ("post.deleted", 20, {"deleted": False}),
        ("topic.unassigned", 1, {"member_id": 2, "group_id": None}),
        ("topic.unsolved", 11, {"accepted_answer": True}),
    ]


def test_plugins_log_what_they_add(load):
    load()
    records = [{"type": "solution", "post": 20}, {"type": "assignment", "topic": 2, "group": 1}]
    assert [event[:2] for event in events_of(lambda: apply(records))] == [("topic.assigned", 2), ("topic.solved", 20)]
    assert registry.event_types["topic.solved"].changes_posts
    assert not registry.event_types["topic.assigned"].changes_posts


@pytest.mark.parametrize("batch_characters", [1, 1_000])
def test_a_swap_is_logged_with_the_real_numbers(load, archive, monkeypatch, batch_characters):
    monkeypatch.setattr(batches, "_MAX_BATCH_CHARACTERS", batch_characters)
    load()
    archive["post10"]["number"], archive["post11"]["number"] = 2, 1
    assert events_of(load) == [("post.moved", 10, {"number": 1}), ("post.moved", 11, {"number": 2})]


def test_a_renamed_local_member_and_a_merged_tag_are_logged(load, archive):
    load()
    kim = posting.reply(Guardian(User.objects.create(username="kim")), 1, "local").author_id
    posting.tag_topic(actor("system"), 2, add=["idea"])
    archive["idea"]["name"] = "Bug"
    assert events_of(lambda: load([*archive.values(), {"type": "member", "id": 3, "username": "Kim"}])) == [
        ("member.changed", kim, {"username": "kim"}),
        ("topic.untagged", 2, {"tag_ids": [2]}),
        ("topic.tagged", 2, {"tag_ids": []}),
        ("tag.changed", 2, {"name": "idea", "readers": None, "deleted": False, "merged_into": None}),
    ]
