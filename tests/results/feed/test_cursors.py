"""When a cursor can go on, and when the client must start again."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from postsfilter import Guardian, changes
from postsfilter.errors import InvalidInput
from postsfilter.models import ChangeLog, Member
from postsfilter.results.feed import CursorExpired, read_changes
from tests.helpers import actor
from tests.results.feed.helpers import CUSTOMERS, HELPERS, KIM, LEGAL, NEWS, PRIVATE, STAFF, Follower


@pytest.fixture
def kim(source):
    return Follower("kim")


@pytest.fixture
def travel(monkeypatch):
    start = timezone.now()
    return lambda days: monkeypatch.setattr(timezone, "now", lambda: start + timedelta(days=days))


@pytest.mark.parametrize(
    ("kind", "row_id", "fields"),
    [
        ("group", CUSTOMERS, {"members": [KIM]}),
        ("group", HELPERS, {"members": [KIM]}),
        ("category", NEWS, {"readers": [STAFF]}),
        ("member", KIM, {"moderator": True}),
        ("member", KIM, {"suspended_till": "2999-01-01T00:00:00Z"}),
        ("member", KIM, {"deleted": True}),
    ],
)
def test_a_change_of_the_actors_rights_ends_it_for_them_alone(source, kim, kind, row_id, fields):
    ada = Follower("ada")
    source.set(kind, row_id, **fields).apply()
    with pytest.raises(CursorExpired, match="What you may see"):
        kim.read()
    assert ada.catch_up() == []


def test_so_does_a_group_that_grants_only_a_tag(source):
    source.set("group", 9, name="lawyers", members=[]).set("tag", LEGAL, readers=[9]).apply()
    kim = Follower("kim")
    source.set("group", 10, name="watched", members=[KIM], visibility="admins").apply()
    assert kim.catch_up() == []
    source.set("group", 9, members=[KIM]).apply()
    with pytest.raises(CursorExpired, match="What you may see"):
        kim.read()


def test_so_do_settings_that_hide_posts_from_the_actor(kim, settings):
    anonymous = Follower("anonymous")
    settings.POSTSFILTER_EXCLUDED_CATEGORIES, settings.POSTSFILTER_LOGIN_REQUIRED = [PRIVATE], True
    assert kim.catch_up() == []
    settings.POSTSFILTER_EXCLUDED_CATEGORIES = [NEWS]
    for follower in (kim, anonymous):
        with pytest.raises(CursorExpired, match="What you may see"):
            follower.read()


def test_existing_posts_are_listed_under_the_rights_of_the_first_page(source, kim):
    kim.cursor = read_changes(kim.guardian, limit=1, include_existing=True).cursor
    source.set("group", STAFF, members=[KIM]).apply()
    with pytest.raises(CursorExpired):
        kim.read()
    source.set("group", STAFF, members=[]).set("post", 11, raw="Edited").apply()
    assert kim.catch_up(limit=1) == [("upsert", 12), ("upsert", 13), ("upsert", 11)]


def test_a_new_address_ends_it(source, kim):
    source.forum["url"] = "https://moved.example"
    source.import_all(same_forum=True)
    with pytest.raises(CursorExpired, match="address"):
        kim.read()


def test_a_replacing_import_ends_it(source, kim):
    source.forum |= {"name": "Another", "url": "https://another.example"}
    source.import_all(replace=True)
    with pytest.raises(CursorExpired, match="imported anew"):
        kim.read()
    assert Follower("kim").catch_up() == []


def test_a_restored_database_ends_it_even_once_its_log_has_grown(source, kim):
    earlier = Follower("kim")
    with transaction.atomic():
        source.set("post", 11, raw="Lost").apply()
        kim.catch_up()
        transaction.set_rollback(True)
    for text in ("One", "Two"):
        with pytest.raises(CursorExpired, match="restored"):
            kim.read()
        source.set("post", 12, raw=text).apply()
    assert earlier.catch_up() == [("upsert", 12)]
    ChangeLog.objects.update(epoch=uuid4())
    with pytest.raises(CursorExpired, match="restored"):
        earlier.read()


def test_it_expires_by_how_far_behind_it_is(source, kim, travel):
    quiet, slow = Follower("kim"), Follower("kim")
    source.set("topic", 1, title="Renamed").apply()
    travel(days=29)
    kim.catch_up()
    assert slow.read(limit=1).has_more
    travel(days=31)
    assert kim.catch_up() == []
    for follower in (quiet, slow):
        with pytest.raises(CursorExpired, match="older"):
            follower.read()


def test_it_never_skips_pruned_events(source, kim):
    source.set("post", 11, raw="Edited").apply()
    current = Follower("kim")
    ChangeLog.objects.update(pruned_through=changes.assign_positions().last_position)
    assert current.catch_up() == []
    with pytest.raises(CursorExpired, match="older"):
        kim.read()


def test_it_belongs_to_one_actor(kim):
    for name in ("lee", "anonymous", "logged_in", "system"):
        with pytest.raises(InvalidInput, match="another actor"):
            read_changes(actor(name), kim.cursor)
    read_changes(Guardian(), read_changes(actor("anonymous")).cursor)
    login = User.objects.create(username="login")
    unlinked = read_changes(Guardian(login)).cursor
    Member.objects.filter(pk=KIM).update(user=login)
    read_changes(Guardian(login), kim.cursor)
    with pytest.raises(CursorExpired):
        read_changes(Guardian(login), unlinked)


def test_it_needs_the_secret_key_or_a_fallback(kim, settings):
    settings.SECRET_KEY, old_key = "another key", settings.SECRET_KEY
    with pytest.raises(InvalidInput, match="damaged"):
        kim.read()
    settings.SECRET_KEY_FALLBACKS = [old_key]
    assert kim.catch_up() == []
