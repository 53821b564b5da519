"""What the feed says about each kind of change, and that it says nothing of hidden ones."""

import pytest

from postsfilter import changes, mirror, posting
from postsfilter.models import Event, Tag
from postsfilter.results.feed import effects, pages, scan
from postsfilter.testing import temporary_registration
from tests.helpers import actor
from tests.results.feed.helpers import BUG, CUSTOMERS, IDEA, KIM, LEGAL, OPEN, PAT, PRIVATE, Follower, listing


def upserts(*ids):
    return [("upsert", post_id) for post_id in ids]


def removes(*ids):
    return [("remove", post_id) for post_id in ids]


@pytest.fixture
def kim(source):
    return Follower("kim")


def test_a_topic_leaves_and_comes_back_across_pages(source, kim, monkeypatch):
    monkeypatch.setattr(effects, "_POSTS_PER_QUERY", 2)
    source.set("topic", 1, category=PRIVATE).apply()
    assert kim.catch_up(limit=2) == removes(11, 12, 13)
    source.set("topic", 1, category=OPEN).apply()
    assert kim.catch_up(limit=1) == upserts(11, 12, 13)
    assert kim.catch_up() == []


def test_only_posts_that_were_in_sight_are_removed(source, kim):
    source.add_post(14, 1, hidden=True).apply()
    source.add_post(15, 1).set("topic", 1, category=PRIVATE).apply()
    source.add_post(16, 1).set("post", 21, topic=1, number=20).set("post", 14, hidden=False).apply()
    source.set("post", 13, topic=2, number=20).apply()
    assert kim.catch_up(limit=1) == removes(11, 12, 13)


def test_a_state_inside_a_write_was_never_visible(source, kim):
    with changes.recording():
        post = posting.reply(actor("ada"), 1, "Oops", reply_to=1)
        posting.set_hidden(actor("ada"), post, True)
    source.set("topic", 2, category=OPEN, listed=False).apply()
    assert kim.catch_up(limit=1) == []


def test_a_post_is_given_once_in_a_page_and_as_it_is_now(source, kim):
    for text in ("One", "Two"):
        source.set("post", 12, raw=text).apply()
    page = kim.read(limit=1)
    assert ([change["post"]["raw"] for change in page.results], page.has_more) == (["Two"], False)


def test_a_reply_changes_the_post_that_it_answers(source, kim):
    source.add_post(14, 1, reply_to=2).apply()
    assert kim.catch_up() == upserts(12, 14)
    source.set("post", 14, topic=2, number=3).apply()
    assert kim.catch_up() == upserts(12) + removes(14)
    assert kim.copy == listing("kim")


@pytest.mark.parametrize(
    ("kind", "row_id", "field"),
    [("member", PAT, "username"), ("category", OPEN, "name"), ("category", OPEN, "slug"), ("tag", BUG, "name")],
)
def test_a_new_name_reaches_every_post_that_shows_it(source, kim, kind, row_id, field):
    source.set(kind, row_id, **{field: "renamed"}).apply()
    assert kim.catch_up(limit=2) == upserts(11, 12, 13)
    assert kim.copy == listing("kim")


@pytest.mark.parametrize("order", [1, -1])
def test_a_tag_that_is_both_hidden_and_taken_off_goes(source, kim, order):
    for kind, row_id, fields in [("tag", BUG, {"readers": []}), ("topic", 1, {"tags": []})][::order]:
        source.set(kind, row_id, **fields).apply()
    kim.catch_up()
    assert kim.copy[11]["tags"] == []


def test_a_tag_arrives_that_became_public_after_the_actor_joined_its_readers(source):
    source.set("group", 9, name="new", members=[]).set("tag", BUG, readers=[9]).apply()
    kim = Follower("kim")
    source.set("group", 9, members=[KIM]).apply()
    source.set("tag", BUG, readers=None).apply()
    kim.catch_up()
    assert kim.copy[11]["tags"] == ["tag1"]


@pytest.mark.parametrize(("readers", "expected"), [([], []), (None, upserts(11, 12, 13))])
def test_a_merged_tag_sends_its_posts_only_to_those_who_saw_it(source, readers, expected):
    source.set("tag", 9, name="old", readers=readers).set("topic", 1, tags=[BUG, 9]).apply()
    kim = Follower("kim")
    source.set("tag", 9, name=f"tag{LEGAL}").import_all()
    assert not Tag.objects.filter(pk=9).exists()
    assert kim.catch_up() == expected
    assert kim.copy == listing("kim")


def test_hidden_activity_shows_in_nothing(source, kim, monkeypatch):
    monkeypatch.setattr(scan, "_EVENTS_PER_QUERY", 2)
    monkeypatch.setattr(scan, "_POSITIONS_PER_QUERY", 3)
    ada, length = actor("ada"), len(kim.cursor)

    def act_in_secret(number):
        whisper = posting.reply(ada, 1, "Psst", reply_to=1, whisper=True)
        posting.edit_post(ada, whisper, "Hush")
        mirror.apply([{"type": "solution", "post": 21}, {"type": "assignment", "topic": 1, "member": number}])
        source.set("topic", 1, tags=[BUG, LEGAL] if number == 1 else [BUG]).apply()
        source.set("tag", LEGAL, name=f"secret{number}").set("category", PRIVATE, name=f"Secret {number}").apply()
        source.set("category", 10 + number, name="Board", readers=[]).set(
            "tag", 10 + number, name=f"t{number}", readers=[]
        )
        source.add_post(30 + number, 2).set("topic", 2, title=f"Plan {number}").apply()
        source.set("group", CUSTOMERS, name=f"clients{number}").apply()

    act_in_secret(1)
    source.set("post", 12, raw="Edited").apply()
    act_in_secret(2)
    page = kim.read(limit=1)
    assert ([change["id"] for change in page.results], page.has_more, len(page.cursor)) == ([12], False, length)
    assert kim.read().cursor != kim.read().cursor


def test_edits_made_while_a_post_was_hidden_are_not_counted(source, kim):
    for fields in ({"hidden": True}, {"raw": "One"}, {"hidden": False}):
        source.set("post", 12, **fields).apply()
        source.set("post", 13, raw=str(fields)).apply()
    assert kim.catch_up(limit=1) == upserts(13, 12, 13)


def test_an_author_keeps_their_post_when_it_is_hidden(source):
    pat = Follower("pat")
    posting.set_hidden(actor("mod"), 12, True)
    assert pat.catch_up() == upserts(12)
    assert pat.copy[12]["hidden"] is True


def test_a_reply_stops_naming_a_post_that_is_withheld(source, kim):
    reply = posting.reply(actor("sam"), 1, "I agree", reply_to=2)
    kim.catch_up()
    for is_hidden, number in ((True, None), (False, 2)):
        posting.set_hidden(actor("mod"), 12, is_hidden)
        kim.catch_up()
        assert kim.copy[reply.pk]["reply_to_post_number"] == number


def test_plugins_events_count_if_they_change_posts(source, kim):
    mirror.apply([{"type": "solution", "post": 12}])
    assert kim.catch_up() == upserts(12)
    assert kim.copy[12]["accepted_answer"] is True
    with temporary_registration() as registry:
        registry.add_event_type("topic.starred")
        # A plugin's own values are not columns of the topic.
        changes.record(Event(type="topic.starred", topic_id=each, before={"category_id": OPEN}) for each in (1, 2))
        assert kim.catch_up() == upserts(11, 12, 13)


def test_out_of_time_it_returns_its_progress(source, kim, monkeypatch):
    source.set("topic", 1, tags=[IDEA]).add_post(14, 1, whisper=True).apply()
    monkeypatch.setattr(pages, "_SCAN_SHARE", 0)
    page = kim.read()
    assert (len(page.results), page.has_more) == (1, True)
    kim.catch_up()
    assert kim.copy == listing("kim")
