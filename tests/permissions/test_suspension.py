"""A suspended or deactivated member reads as an anonymous visitor, and writes nothing."""

from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from postsfilter import Guardian, NotAllowed, posting
from postsfilter.models import Forum, Group, Member, Post
from tests.helpers import actor, api_client, browser_client, ids
from tests.sources.discourse_forum import DRAFT, MEMBERS, OPEN, STAFF, TEAM, USERS, import_discourse, seen_by
from tests.workflows.helpers import listing, new_topic, run_chain, succeeding

pytestmark = pytest.mark.django_db

EVERYTHING = {OPEN, STAFF, TEAM, MEMBERS, DRAFT}


@pytest.fixture
def import_standing(tmp_path):
    def load(active="t", till=None):
        users = [(1, "ada", "t", "f"), (2, "mod", "f", "t"), (3, "sam", "f", "f")]
        return import_discourse(tmp_path, users=(USERS, *((*user, active, till) for user in users)))

    return load


def listed(client):
    return {post["id"] for post in client.get("/api/posts/").json()["results"]}


@pytest.mark.parametrize("standing", [{"active": "f"}, {"till": "3026-01-01 00:00:00"}, {"till": "infinity"}])
def test_tokens_and_logins_lose_groups_and_staff_rights(import_standing, standing):
    import_standing()
    clients = [make(name) for make in (api_client, browser_client) for name in ("ada", "mod", "sam")]
    assert all(listed(client) > {OPEN} for client in clients)
    import_standing(**standing)
    for client in clients:
        assert listed(client) == {OPEN}
        assert client.get("/api/posts/?as=system").status_code == 403
        assert client.get("/api/posts/?q=assigned_to:nobody").status_code == 400
        reply = client.post(f"/api/topics/{OPEN}/replies/", {"raw": "Hi"}, content_type="application/json")
        assert (reply.status_code, "suspended or deactivated" in reply.text) == (403, True)
    assert set(ids("username:sam group:team", "system")) == EVERYTHING
    import_standing()
    assert listed(clients[0]) == EVERYTHING


def test_nothing_that_needs_a_login_is_left(import_standing):
    import_standing(active="f")
    Group.objects.update(visibility="logged_in", whispers=True)
    Post.objects.create(topic_id=OPEN, number=2, author_id=3, hidden=True)
    Post.objects.create(topic_id=OPEN, number=3, whisper=True)
    assert (seen_by(actor("sam")), list(actor("sam").groups())) == ({OPEN}, [])
    Forum.objects.update(login_required=True)
    assert (seen_by(actor("sam")), list(actor("sam").members())) == (set(), [])


def test_a_suspension_ends_by_itself(import_standing, monkeypatch):
    import_standing(till="2999-01-01 00:00:00")
    ada = actor("ada")
    with pytest.raises(NotAllowed):
        posting.close_topic(ada, OPEN)
    monkeypatch.setattr(timezone, "now", lambda: datetime(2999, 1, 1, tzinfo=UTC))
    assert seen_by(ada) == EVERYTHING
    assert posting.close_topic(ada, OPEN).closed


def test_a_workflow_has_no_more_rights_than_its_suspended_actor(import_standing):
    import_standing(active="f")
    assert [item["post"]["id"] for item in succeeding(listing(actor_username="ada"))] == [OPEN]
    assert "suspended or deactivated" in run_chain(new_topic(author_username="ada")).error


def test_a_superuser_keeps_what_this_site_gave(import_standing):
    import_standing(active="f")
    root = User.objects.create(username="root", is_superuser=True)
    Member.objects.filter(username="ada").update(user=root)
    assert (seen_by(Guardian(root)), seen_by(actor("ada"))) == (EVERYTHING, {OPEN})
