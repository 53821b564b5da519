"""No fault may read as "deleted" or "public"."""

import pytest

from postsfilter.discourse import Client, DiscourseError, get_status
from postsfilter.discourse.errors import WeakKey
from postsfilter.discourse.sync.session import Session
from postsfilter.models import Category, Event, PendingRead, Post, Topic
from tests.discourse.sync.helpers import answers, assert_same_as_backup, deliver, seen, sweep, sync

NAMES = ("anonymous", "sam", "kim", "system")
ROUTES = [
    *("session/current", "basic-info", "site_settings", "/site.json", "/c/2/show", "/groups.json", "team/members"),
    *("/tags.json", "tag_groups", "info.json", "list/staff", "list/suspended", "list/new", "/latest.json"),
    *("GET /posts.json", "GET /t/"),
]


@pytest.fixture
def guarded(live):
    """A loaded forum with one of each kind of restriction."""
    live.create_tag_group("Internal", ["urgent"], {"staff": 1})
    live.set_tags(1, ["bug", "urgent"])
    live.whisper(1, "Between us", "mod")
    live.add_member("team", "kim")
    live.suspend("kim")
    sync()
    live.take_webhooks()
    return live


def reveals_or_deletes(before, events):
    after = answers(NAMES)
    posts = {key: fields for key, fields in after.items() if isinstance(key[1], int)}
    revealed = [key for key, post in posts.items() if key not in before or set(post["tags"]) - set(before[key]["tags"])]
    new_events = Event.objects.order_by("id")[events:]
    return revealed + [str(event) for event in new_events if event.after.get("deleted")]


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=() if kind == "empty" else pytest.mark.full)
        for kind in ("empty", "short", "html", "cut", 403, 404, 502)
    ],
)
def test_a_lasting_fault_on_any_route(guarded, discourse, kind):
    before = answers(NAMES)
    for route in ROUTES:
        events = Event.objects.count()
        discourse.fail(route, kind, times=None)
        try:
            sync(full=True)
        except DiscourseError:
            assert get_status().error
        assert reveals_or_deletes(before, events) == [], route
        discourse.heal()
    PendingRead.objects.update(due_at=get_status().permissions_at)
    sync(full=True)
    assert answers(NAMES) == before


@pytest.mark.parametrize(
    ("kind", "cause"), [(502, "answered 502"), ("html", "not JSON"), ("stop", "cannot be reached")]
)
def test_when_the_forum_is_down_nothing_changes_and_the_sync_recovers(guarded, discourse, kind, cause):
    before, status = answers(NAMES), get_status()
    reply = guarded.reply(1, "Written meanwhile", "sam")
    discourse.stop() if kind == "stop" else discourse.fail("", kind, times=None)
    with pytest.raises(DiscourseError, match=cause):
        sync()
    assert (answers(NAMES), get_status().current_at) == (before, status.current_at)
    assert cause in get_status().error
    discourse.start() if kind == "stop" else discourse.heal()
    sync()
    assert (reply in seen(), get_status().error) == (True, "")


def test_a_weaker_key_is_refused(guarded, connect, discourse, settings):
    before = answers(NAMES)
    connect(discourse, key=guarded.create_key(scopes=["topics:read", "posts:list"]))
    with pytest.raises(WeakKey, match="scope Global or Read-only"):
        sync()
    connect(discourse, key=guarded.create_key("mod"))
    settings.POSTSFILTER_DISCOURSE_API_USERNAME = "mod"
    guarded.retitle(2, "A moderator cannot see this topic")
    for attempt in (sync, lambda: deliver(guarded.take_webhooks())):
        with pytest.raises(WeakKey, match="mod, who is not an admin"):
            attempt()
    assert answers(NAMES) == before


def test_a_key_that_loses_its_rights_between_two_passes_deletes_nothing(guarded, settings):
    settings.POSTSFILTER_DISCOURSE_API_USERNAME = "ada"
    sync()
    guarded.retitle(2, "Soon the key cannot see this topic")
    webhooks = guarded.take_webhooks()
    guarded.set_admin("ada", False)
    with pytest.raises(WeakKey):
        deliver(webhooks)
    assert 3 in seen("sam")


def test_a_vanished_topic_is_private_until_a_direct_request_settles_it(guarded, discourse):
    guarded.mute("system", topic=1)
    discourse.fail("GET /t/1.json", 500, times=None)
    with pytest.raises(DiscourseError, match="fails to serve topic 1"):
        sweep()
    assert (seen("sam"), Topic.objects.get(pk=1).deleted) == ({3}, False)
    discourse.heal()
    PendingRead.objects.update(due_at=get_status().permissions_at)
    sync()
    assert_same_as_backup(guarded)
    events = Event.objects.count()
    sweep()
    assert Event.objects.count() == events


def test_a_topic_that_the_admin_may_not_see_is_private_and_not_deleted(guarded):
    guarded.set_settings(suppress_secured_categories_from_admin=True)
    assert "cannot read" in str(sweep())
    assert (3 in seen("sam"), Post.objects.filter(topic__deleted=False, deleted=False, pk=3).exists()) == (False, True)
    guarded.add_member("team", "system")
    sweep()
    assert 3 in seen("sam")


def test_a_post_that_the_forum_fails_to_serve_stops_no_pass(live, discourse):
    sync()
    broken = live.first_post(live.create_message("A private word", "Secret greetings", "sam", ["kim"]))
    whisper = live.whisper(1, "Between us", "mod")
    discourse.fail(f"GET /posts/{broken}.json", 500, times=None)
    sync()
    assert whisper in seen("mod")


def test_a_page_of_posts_that_the_forum_fails_to_serve_is_read_by_topic(live, discourse):
    replies = [live.reply(1, f"Reply {number}", "kim") for number in range(110)]
    discourse.fail(f"GET /posts.json.before={replies[-50]}$", 500, times=None)
    sync()
    assert_same_as_backup(live)
    live.hide_post(replies[-51])
    live.hide_post(replies[-100])
    sync(full=True)
    assert_same_as_backup(live)


def hide_pages(monkeypatch, prefix):
    find = Client.find
    monkeypatch.setattr(Client, "find", lambda self, path, *rest: None if prefix in path else find(self, path, *rest))


def test_a_listed_tag_whose_page_is_missing_is_not_deleted(live, monkeypatch):
    sync()
    before = answers(NAMES)
    hide_pages(monkeypatch, "/tag/")
    sync(full=True)
    assert answers(NAMES) == before


def test_a_tag_whose_name_has_no_page_is_read_by_its_id(live, monkeypatch):
    live.rename_tag("bug", "5.0-bug")
    live.add_synonym("5.0-bug", "defect")
    hide_pages(monkeypatch, "/tag/5.0-bug/")
    sync()
    assert_same_as_backup(live)


def test_a_forbidden_category_is_private_and_not_deleted(live, monkeypatch):
    """Until 2024, the setting that hides private categories from admins was itself hidden."""
    monkeypatch.setattr(Session, "sees_everything", True)
    sync()
    live.set_settings(suppress_secured_categories_from_admin=True)
    assert "cannot read" in str(sync())
    assert (3 in seen("sam"), Category.objects.get(pk=2).deleted) == (False, False)
