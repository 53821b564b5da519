"""The registered actions on this site: who may use them, their events, and what an import makes of them."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from postsfilter import posting
from postsfilter.extensions import registry
from postsfilter.models import Event, Post, Topic
from postsfilter.plugins import Action, ActionParameter
from postsfilter.sources import import_forum
from postsfilter.sources.export import export_forum
from postsfilter_assign.models import Assignment
from postsfilter_solved.models import Solution
from tests.discourse.server import small_forum
from tests.helpers import actor, api_client

pytestmark = pytest.mark.django_db


@pytest.fixture
def source(tmp_path):
    """A forum in which topic 2 is closed, archived, unlisted, assigned and solved. `reimport()` reads it again."""
    forum = small_forum()
    forum.create_category("Other", definition=False)
    forum.accept(forum.reply(2, "This is the answer to the plans.", "ada"))
    forum.assign(2, user=1)
    for change in (forum.close_topic, forum.archive_topic, forum.unlist_topic):
        change(2)
    forum.reimport = lambda: import_forum(forum.write_backup(tmp_path / "backup.sql"), allow_older=True)
    forum.reimport()
    return forum


def call(name, route, body=None):
    return api_client(name).post(f"/api/{route}/", body or {}, content_type="application/json")


def snapshot():
    return (
        list(Topic.objects.order_by("id").values_list("category", "closed", "archived", "listed")),
        list(Post.objects.order_by("id").values_list("raw", "hidden", "deleted")),
        set(Assignment.objects.values_list("topic", "member", "group")),
        set(Solution.objects.values_list("post")),
    )


@pytest.mark.parametrize(
    ("route", "body", "event"),
    [
        ("topics/1/close", {"reason": "duplicate"}, "topic.closed"),
        ("topics/2/reopen", {}, "topic.reopened"),
        ("topics/1/archive", {}, "topic.archived"),
        ("topics/2/unarchive", {}, "topic.unarchived"),
        ("topics/1/unlist", {}, "topic.unlisted"),
        ("topics/2/relist", {}, "topic.listed"),
        ("topics/1/move", {"category": "other"}, "topic.moved"),
        ("topics/2/assign", {"group": "team"}, "topic.assigned"),
        ("topics/2/unassign", {}, "topic.unassigned"),
        ("posts/1/edit", {"raw": "New"}, "post.edited"),
        ("posts/1/hide", {}, "post.hidden"),
        ("posts/1/delete", {}, "post.deleted"),
        ("posts/2/accept", {}, "topic.solved"),
        ("posts/4/unaccept", {}, "topic.unsolved"),
    ],
)
def test_an_action_needs_the_right_is_logged_and_outlasts_imports(source, tmp_path, route, body, event):
    before = snapshot()
    assert call("kim", route, body).status_code == (404 if route.startswith(("topics/2", "posts/4")) else 403)
    assert snapshot() == before
    assert call("ada", route, body).json()["id"] == int(route.split("/")[1])
    after, logged = snapshot(), Event.objects.latest("id")
    assert (after != before, logged.type, logged.actor) == (True, event, "ada")
    call("ada", route, body)
    source.reimport()
    assert (snapshot(), Event.objects.latest("id")) == (after, logged)
    export_forum(tmp_path / "export.jsonl")
    import_forum(tmp_path / "export.jsonl", replace=True)
    source.reimport()
    assert snapshot() == after


def test_a_move_by_the_source_wins_over_one_made_here(source):
    posting.move_topic(actor("ada"), 1, "other")
    source.move_topic(1, 2)
    source.reimport()
    assert (Topic.objects.get(pk=1).local_fields, actor("kim").topics().exists()) == (None, False)


def test_a_change_that_is_undone_follows_the_source_again(source):
    for route in ("topics/1/unlist", "topics/1/relist", "posts/4/unaccept", "posts/4/accept", "topics/2/unassign"):
        call("ada", route)
    call("ada", "topics/2/assign", {"member": "ada"})
    source.unlist_topic(1)
    source.unaccept(4)
    source.unassign(2)
    source.reimport()
    assert (Topic.objects.get(pk=1).listed, *snapshot()[2:]) == (False, set(), set())


def test_what_the_source_withdraws_too_can_come_back(source):
    before = snapshot()
    for route in ("posts/4/unaccept", "topics/2/unassign"):
        call("ada", route)
    source.unaccept(4)
    source.unassign(2)
    source.reimport()
    source.accept(4)
    source.assign(2, user=1)
    source.reimport()
    assert snapshot() == before


@pytest.mark.parametrize(
    ("name", "route", "body", "status"),
    [
        ("sam", "posts/2/accept", {}, 200),
        ("ada", "posts/1/accept", {}, 400),
        ("ada", "posts/1/edit", {}, 400),
        ("ada", "topics/1/close", {"reason": "bored"}, 400),
        ("ada", "topics/1/archive", {"why": "old"}, 400),
        ("ada", "topics/1/move", {}, 400),
        ("mod", "topics/1/move", {"category": "team"}, 404),
        ("ada", "topics/1/assign", {"member": "mod", "group": "team"}, 400),
        ("ada", "topics/2/assign", {"member": "kim"}, 400),
    ],
)
def test_arguments_and_rules(source, name, route, body, status):
    assert call(name, route, body).status_code == status


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("close", ("text", "text")),
        ("tags", ("text", "text")),
        ("pin", ("topic_id", "text")),
        ("pin", ("how", "choice")),
    ],
)
def test_a_faulty_action_is_refused(name, parameter):
    with registry.temporarily(), pytest.raises(ImproperlyConfigured):
        registry.add_action(Action("topic", name, "", print, parameters=[ActionParameter(*parameter, "")]))
