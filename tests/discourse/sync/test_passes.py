from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter.discourse import Client, budget, get_connection
from postsfilter.discourse.sync import groups
from postsfilter.discourse.sync.session import Session
from postsfilter.discourse.sync.sweep import advance
from postsfilter.models import Event, Post, SyncState
from tests.discourse.sync.helpers import assert_same_as_backup, lines, seen, sweep, sync


@pytest.fixture
def loaded(live, dialect):
    live.use(dialect)
    sync()
    return live


def test_a_quiet_pass_costs_few_requests_and_changes_nothing(loaded, discourse):
    events = Event.objects.count()
    discourse.clear_requests()
    assert "Nothing changed" in str(sync())
    for_permissions = [line for line in lines(discourse) if "/members.json" in line or "/show.json" in line]
    assert len(for_permissions) <= len(loaded.rows("SELECT id FROM groups")) + 1
    assert len(lines(discourse)) - len(for_permissions) <= 15
    sync(full=True)
    assert Event.objects.count() == events


def test_a_pass_brings_what_is_new_even_if_it_bumps_nothing(loaded):
    for number in range(110):
        loaded.create_topic(f"Topic {number}", "It pushes the first topics off the page.", 1, "kim")
    sync()
    loaded.create_message("A private word", "Secret greetings", "sam", ["kim"])
    whisper = loaded.whisper(1, "Between us", "mod")
    newcomer = loaded.create_user("noor")
    unlisted = loaded.create_topic("Not for the lists", "Quiet.", loaded.create_category("New"), newcomer, ["fresh"])
    loaded.unlist_topic(unlisted)
    loaded.reply(unlisted, "A quiet reply", "sam")
    last_whisper = loaded.whisper(1, "The newest post of all", "mod")
    sync()
    assert {whisper, last_whisper} <= seen("mod") - seen("sam")
    assert Event.objects.filter(type="post.created", post_id=whisper, origin="sync").count() == 1
    sweep(everything=True)
    assert_same_as_backup(loaded)


@pytest.mark.parametrize(
    ("change", "name", "expected"),
    [
        (lambda forum: forum.remove_member("team", "sam"), "sam", {1, 2}),
        (lambda forum: forum.suspend("sam"), "sam", {1, 2}),
        (lambda forum: forum.set_admin("ada", False), "ada", {1, 2}),
        (lambda forum: forum.set_permissions(1, {"team": 1}), "kim", set()),
        (lambda forum: forum.set_permissions(2, {"everyone": 3}), "kim", {1, 2, 3}),
        (lambda forum: forum.set_settings(login_required=True), "anonymous", set()),
        (lambda forum: forum.delete_group("team"), "sam", {1, 2}),
        (lambda forum: forum.hide_post(2), "sam", {1, 3}),
        (lambda forum: forum.move_topic(1, 2), "kim", set()),
    ],
)
def test_a_pass_follows_permissions(live, change, name, expected):
    sync()
    assert seen(name) != expected
    change(live)
    sync()
    assert seen(name) == expected


def test_a_large_group_costs_one_request_unless_someone_has_left(live, discourse, monkeypatch):
    monkeypatch.setattr(groups, "MEMBERS_PER_PAGE", 3)
    for number in range(7):
        live.add_member("team", live.create_user(f"member{number}"))
    sync()

    def requests_for_team():
        discourse.clear_requests()
        sync()
        return sum("/groups/team/" in line for line in lines(discourse))

    live.add_member("team", "kim")
    assert requests_for_team() == 1
    assert 3 in seen("kim")
    live.remove_member("team", "sam")
    live.add_member("team", "mod")
    assert requests_for_team() > 1
    assert (3 in seen("sam"), 3 in seen("mod")) == (False, True)


def test_the_sweep_finds_what_bumps_nothing(loaded):
    topics = [loaded.create_topic(f"Topic {number}", "An old topic.", 1, "kim") for number in range(8)]
    replies = [loaded.reply(topic, "An old reply", "sam") for topic in topics]
    message = loaded.create_message("A private word", "Secret greetings", "sam", ["kim"])
    for number in range(105):
        loaded.create_topic(f"Newer topic {number}", "It pushes the others off the first page.", 1, "kim")
    sync()
    loaded.delete_topic(topics[0])
    loaded.convert_to_message(topics[1])
    loaded.move_topic(topics[2], 2)
    loaded.delete_post(replies[3])
    loaded.move_posts([replies[4]], 2)
    loaded.move_posts([replies[5]], message)
    loaded.accept(replies[6])
    loaded.like(replies[7], "kim")
    sweep()
    assert seen() & set(replies) == set(replies[6:])
    assert Post.objects.filter(pk=replies[7], like_count=1).exists()

    loaded.edit_post(2, "Edited long afterwards")
    loaded.hide_post(replies[7])
    loaded.rename_tag("bug", "fault")
    loaded.deactivate("sam")
    sweep(everything=True)
    assert_same_as_backup(loaded)


def test_the_sweep_makes_only_the_requests_that_it_has_earned(live, discourse, settings, monkeypatch):
    live.use(honours_per_page=False)
    for number in range(150):
        live.create_topic(f"Topic {number}", "One of many.", 1, "kim")
    sync()
    # By default the sweep earns six requests a minute. The budget itself is not under test.
    del settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE
    monkeypatch.setattr(budget, "take", lambda _: 0)
    for seconds, earned in [(5, 0), (35, 3)]:
        SyncState.objects.update(swept_until=timezone.now() - timedelta(seconds=seconds))
        with Client(get_connection()) as client:
            advance(Session(client, SyncState.objects.get()))
        assert client.request_count == earned
