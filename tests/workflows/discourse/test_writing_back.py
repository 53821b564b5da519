"""Every kind of write, delivered to the test forum."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from postsfilter import posting
from postsfilter.discourse import sync_discourse
from postsfilter.discourse.writes import tags
from postsfilter.models import AutomatedPost, Event, Post, Topic
from postsfilter.sources import import_forum
from postsfilter_assign.actions import assign_topic
from postsfilter_assign.models import Assignment
from postsfilter_solved.actions import accept_answer
from postsfilter_solved.models import Solution
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Effect
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import validate_workflow
from tests.discourse.server import NEW, OLD, READ
from tests.helpers import actor, ids
from tests.workflows.discourse.helpers import TEXT, TITLE, on_post, on_topic, reply, topic, watch_new_posts, writes
from tests.workflows.helpers import chain, drive, listing, run_chain, succeeding


def first_topic():
    return Topic.objects.get(pk=1)


def tag_names():
    return sorted(first_topic().tags.values_list("name", flat=True))


# What the forum is prepared with, the node, and what is true of the mirror afterwards.
WRITES = {
    "topic": (None, topic(tags=["urgent", "new"]), lambda: Topic.objects.get(title=TITLE, pk=3).tags.count() == 2),
    "reply": (None, reply(author_username="kim"), lambda: Post.objects.get(raw__startswith=TEXT).pk == 4),
    "edit": (None, on_post("edit", raw=TEXT), lambda: Post.objects.get(pk=2).raw == TEXT),
    "retitle": (None, on_post("edit", 1, title=TITLE), lambda: first_topic().title == TITLE),
    "delete": (None, on_post("delete"), lambda: Post.objects.get(pk=2).deleted),
    "delete topic": (None, on_post("delete", 1), lambda: first_topic().deleted),
    "add tags": (None, on_topic("add_tags", tags="urgent"), lambda: tag_names() == ["bug", "urgent"]),
    "remove tags": (None, on_topic("remove_tags", tags="bug"), lambda: tag_names() == []),
    "replace tags": (None, on_topic("replace_tags", tags="urgent"), lambda: tag_names() == ["urgent"]),
    "close": (None, on_topic("close"), lambda: first_topic().closed),
    "reopen": (lambda forum: forum.close_topic(1), on_topic("reopen"), lambda: not first_topic().closed),
    "archive": (None, on_topic("archive"), lambda: first_topic().archived),
    "unarchive": (lambda forum: forum.archive_topic(1), on_topic("unarchive"), lambda: not first_topic().archived),
    "unlist": (None, on_topic("unlist"), lambda: not first_topic().listed),
    "relist": (lambda forum: forum.unlist_topic(1), on_topic("relist"), lambda: first_topic().listed),
    "move": (None, on_topic("move", category="team"), lambda: first_topic().category_id == 2),
    "assign": (None, on_topic("assign", member="mod"), lambda: Assignment.objects.filter(member=2, topic=1).exists()),
    "unassign": (lambda forum: forum.assign(1, user=2), on_topic("unassign"), lambda: not Assignment.objects.exists()),
    "accept": (None, on_post("accept"), lambda: Solution.objects.filter(post=2).exists()),
    "unaccept": (lambda forum: forum.accept(2), on_post("unaccept"), lambda: not Solution.objects.exists()),
}


@pytest.mark.parametrize(
    ("name", "dialect", "is_dropped"),
    [
        *(pytest.param(name, NEW, True, id=f"{name}, answer lost") for name in WRITES),
        *(
            pytest.param(name, OLD, False, id=f"{name}, old", marks=() if name == "topic" else pytest.mark.full)
            for name in WRITES
        ),
    ],
)
def test_a_write_is_made_once_and_is_in_the_mirror(discourse, name, dialect, is_dropped):
    prepare, write, holds = WRITES[name]
    discourse.forum.use(dialect)
    if prepare:
        prepare(discourse.forum)
    sync_discourse()
    triggered, last_event = watch_new_posts(), Event.objects.latest("id").pk
    local = write | {"parameters": write["parameters"] | {"deliver_to": "site"}}
    (rehearsed,) = succeeding(local, dry_run=True)
    succeeding(write, dry_run=True)
    assert writes(discourse) == []

    if is_dropped:
        discourse.fail("^(POST|PUT|DELETE)", "drop")
        # The forum is then out of reach, so only the next try can find out what happened.
        discourse.before("^(POST|PUT|DELETE)", lambda: discourse.fail("^GET", 502, times=None))
    result = run_chain(write)
    if is_dropped:
        assert "cannot be reached" in result.error
        discourse.heal()
        result = drive(runs.retry(result.run.pk))

    assert (result.error, len(writes(discourse)), holds()) == ("", 1, True)
    (item,) = result.last
    assert (item["delivered_to"], item.keys()) == (discourse.url, rehearsed.keys())
    assert all(item[key].keys() == rehearsed[key].keys() for key in ("post", "topic") if key in item)
    assert not Topic.objects.exclude(local_fields=None).exists()
    sync_discourse()
    assert (holds(), triggered()) == (True, [])
    assert set(Event.objects.filter(pk__gt=last_event).values_list("origin", flat=True)) == {"workflow"}


@pytest.mark.parametrize("write", [topic(), reply(), on_topic("assign", member="mod")])
def test_a_lost_answer_needs_no_retry_if_the_forum_shows_the_change(connected, write):
    connected.fail("^(POST|PUT)", "drop")
    succeeding(write)
    assert len(writes(connected)) == 1


@pytest.mark.parametrize(
    ("write", "fault", "error"),
    [(topic(), 502, "502"), (reply(), "refuse", "cannot be reached"), (reply(), "rate_limit", "")],
)
def test_a_write_that_never_arrived_is_sent_again(connected, write, fault, error):
    connected.fail("^POST", fault)
    result = run_chain(write)
    assert (error in result.error, bool(result.error)) == (True, bool(error))
    result = drive(runs.retry(result.run.pk)) if error else result
    assert Post.objects.get(raw__startswith=TEXT).pk == result.last[0]["post"]["id"] == 4


def test_a_wait_past_the_time_limit_fails_at_once(connected):
    connected.fail("^POST", "rate_limit", seconds=3600)
    assert "wait of 3600 seconds" in run_chain(topic()).error


def test_a_failure_to_read_back_does_not_repeat_the_write(connected):
    connected.fail("include_raw", 502)
    result = run_chain(on_topic("close"))
    assert "The change is on Discourse" in result.error
    connected.forum.set_status(1, "closed", False)
    assert drive(runs.retry(result.run.pk)).last[0]["topic"]["closed"] is False
    assert len(writes(connected)) == 1


@pytest.mark.parametrize("write", [topic(), reply()])
def test_only_our_own_marker_keeps_a_post_from_triggers(connected, write):
    triggered = watch_new_posts()
    connected.fail("^POST", "drop")
    connected.before("^POST", lambda: connected.fail("^GET", 502, times=None))
    run = run_chain(write).run
    connected.heal()
    ours = connected.forum.get("posts", 4)["raw"]
    copied = connected.forum.reply(1, ours, "kim")
    invented = connected.forum.reply(1, f"{TEXT} <!-- postsfilter:{'0' * 32} -->", "system")
    # The sync brings the post before the run has learnt its id, as a webhook may.
    sync_discourse()
    assert sorted(triggered()) == [copied, invented]
    assert drive(runs.retry(run.pk)).last[0]["post"]["id"] == 4
    same_author = connected.forum.reply(1, ours, "system")
    sync_discourse()
    assert sorted(triggered()) == [copied, invented, same_author]
    assert ids("automated:yes", "system") == [4]


def test_a_post_that_is_held_says_so_and_triggers_nothing_once_approved(connected):
    connected.forum.set_settings(approve_unless_allowed_groups=[3])
    triggered = watch_new_posts()
    result = run_chain(reply(author_username="kim"))
    assert (result.last[0]["held_for_approval"], result.last[0]["post"]["id"]) == (True, None)
    assert result.nodes["Write"].warnings == ["Discourse holds the post for a moderator's approval."]
    connected.forum.approve(*connected.forum.queued_posts())
    sync_discourse()
    assert (Post.objects.filter(raw__startswith=TEXT).count(), triggered()) == (1, [])
    approved = Post.objects.get(raw__startswith=TEXT)
    connected.forum.reply(1, approved.raw, "kim")
    sync_discourse()
    assert ids("automated:yes", "system") == [approved.pk]


def test_a_delivered_post_is_automated_when_a_first_import_brings_it(discourse, tmp_path):
    import_forum(discourse.forum.write_backup(tmp_path / "before.sql"))
    post_id = run_chain(reply()).last[0]["post"]["id"]
    discourse.forum.reply(1, discourse.forum.get("posts", post_id)["raw"], "system")
    import_forum(discourse.forum.write_backup(tmp_path / "after.sql"), replace=True)
    assert ids("automated:yes", "system") == [post_id]


def test_the_upgrade_finds_what_earlier_runs_posted(connected):
    made = [run_chain(write).last[0]["post"]["id"] for write in (reply(), topic(), reply(deliver_to="site"))]
    run_chain(on_post("hide", deliver_to="site"))
    connected.forum.reply(1, connected.forum.get("posts", made[0])["raw"], "kim")
    sync_discourse()
    assert sorted(ids("automated:yes", "system")) == made
    AutomatedPost.objects.all().delete()
    migration = import_module("postsfilter_workflows.migrations.0003_automated_posts")
    migration.mark_posts(apps, SimpleNamespace(connection=connection))
    assert sorted(ids("automated:yes", "system")) == made


@pytest.mark.parametrize(("write", "is_approved"), [(topic, False), (reply, False), (reply, True)])
def test_a_held_post_is_found_after_a_lost_answer(connected, write, is_approved):
    forum = connected.forum
    forum.set_settings(approve_unless_allowed_groups=[3])
    connected.fail("^POST", "drop")
    if is_approved:
        connected.before("/kim/pending", lambda: forum.approve(*forum.queued_posts()))
    (item,) = succeeding(write(author_username="kim"))
    assert (item["held_for_approval"], item["post"]["id"]) == ((False, 4) if is_approved else (True, None))
    assert (len(writes(connected)), len(forum.queued_posts())) == (1, 0 if is_approved else 1)


def test_another_held_post_is_not_taken_for_one_that_never_arrived(connected):
    connected.forum.set_settings(approve_unless_allowed_groups=[3])
    succeeding(reply(author_username="kim"))
    connected.fail("^POST", 502)
    assert "502" in run_chain(reply(author_username="kim")).error


class TestTags:
    @pytest.mark.parametrize(("operation", "expected"), [("add_tags", ["bug"]), ("replace_tags", [])])
    def test_one_added_since_the_sync_or_just_before_the_write_is_kept(self, connected, operation, expected):
        connected.forum.set_tags(1, ["bug", "since"])
        connected.before("^PUT", lambda: connected.forum.set_tags(1, ["bug", "since", "just"]))
        (item,) = succeeding(on_topic(operation, tags="urgent"))
        assert item["topic"]["tags"] == tag_names() == [*expected, "just", "since", "urgent"]

    def test_an_old_forum_is_read_again_after_a_wait(self, connected, monkeypatch):
        monkeypatch.setattr(tags, "_FRESH_SECONDS", 0.5)
        connected.forum.use(OLD)
        connected.fail("^PUT", "rate_limit")
        connected.before("^GET /t/1.json", lambda: connected.forum.set_tags(1, ["bug", "late"]), skip=1)
        succeeding(on_topic("add_tags", tags="urgent"))
        assert tag_names() == ["bug", "late", "urgent"]

    def test_one_that_the_author_cannot_see_is_kept(self, discourse):
        discourse.forum.set_tags(1, ["bug", "secret"])
        discourse.forum.create_tag_group("Staff", ["secret"], {"staff": READ})
        sync_discourse()
        (item,) = succeeding(on_topic("replace_tags", tags="urgent", author_username="sam"))
        assert (item["topic"]["tags"], tag_names()) == (["urgent"], ["secret", "urgent"])


class TestWithoutSync:
    @pytest.fixture(autouse=True)
    def _import_a_backup(self, discourse, settings, tmp_path):
        import_forum(discourse.forum.write_backup(tmp_path / "backup.sql"))
        settings.POSTSFILTER_DISCOURSE_API_KEY = discourse.forum.create_key(scopes=["topics:read", "topics:write"])

    @pytest.mark.parametrize("write", [topic(tags="bug"), reply()])
    def test_a_narrow_key_posts_once_even_in_a_mega_topic(self, discourse, write):
        for number in range(14):
            discourse.forum.reply(1, f"{TEXT} {number}", "sam")
        discourse.forum.use(mega_topic_posts=5, chunk_size=3)
        discourse.forum.set_settings(login_required=True)
        discourse.before("^POST", lambda: discourse.forum.use(chunk_size=2))
        discourse.fail("^POST", "drop", skip="tags" in write["parameters"])
        result = run_chain(write)
        (made,) = discourse.forum.rows("SELECT id FROM posts WHERE raw LIKE '%postsfilter:%'")
        assert (result.error, result.last[0]["post"]["id"], Post.objects.count()) == ("", made["id"], 3)
        assert result.last[0]["post"]["post_url"].startswith(f"{discourse.url}/t/")
        assert "after the next import" in result.nodes["Write"].log[0]["message"]

    def test_a_try_that_release_0_1_0_began_is_found(self, discourse):
        discourse.fail("^POST", "drop")
        discourse.before("^POST", lambda: discourse.fail("^GET", 502, times=None))
        run = run_chain(reply()).run
        discourse.heal()
        Effect.objects.update(note=2)
        assert (drive(runs.retry(run.pk)).last[0]["post"]["id"], len(writes(discourse))) == (4, 1)

    def test_a_route_outside_the_scope_is_an_error(self):
        assert "403 to DELETE" in run_chain(on_post("delete")).error

    def test_limits_are_read_as_a_visitor_or_else_not_at_all(self, discourse):
        assert "needs at least 15" in run_chain(topic(title="Short"), dry_run=True).error
        discourse.forum.set_settings(login_required=True)
        assert "not checked" in run_chain(topic(title="Short"), dry_run=True).nodes["Write"].warnings[0]


def test_a_dry_run_refuses_what_the_forum_would(connected):
    for write, setting in [
        (topic(title="Short"), "min_topic_title_length"),
        (topic(title="Long " * 60), "max_topic_title_length"),
        (topic(raw="Short <!-- with a long comment -->"), "min_first_post_length"),
        (topic(tags=list("abcdef")), "max_tags_per_topic"),
        (reply(raw="x" * 31_990), "max_post_length"),
        (on_post("edit", raw="Short"), "min_post_length"),
        (on_post("edit", 1, title="Short"), "min_topic_title_length"),
    ]:
        assert setting in run_chain(write, dry_run=True).error
        assert "Discourse answered 422" in run_chain(write).error


class TestRefusals:
    @pytest.mark.parametrize("deliver_to", ["site", "discourse"])
    def test_a_move_or_an_edit_may_not_widen_the_audience(self, connected, deliver_to):
        move = on_topic("move", 2, category="general", deliver_to=deliver_to)
        assert "after the move" in run_chain(move).error
        edit = on_post("edit", raw="{{ json.post.raw }}", deliver_to=deliver_to)
        assert "narrower audience" in run_chain(listing(topics=[2]), edit).error
        assert (writes(connected), Topic.objects.get(pk=2).category_id, Effect.objects.count()) == ([], 2, 0)
        move["parameters"]["allow_wider_audience"] = True
        assert succeeding(move)[0]["topic"]["category_id"] == 1

    def test_a_move_that_the_mirror_has_not_seen_yet_counts(self, discourse):
        discourse.forum.create_category("Other", definition=False)
        sync_discourse()
        discourse.forum.move_topic(1, 2)
        discourse.forum.move_topic(2, 1)
        assert "after the move" in run_chain(on_topic("move", category="other")).error
        for write in (reply(topic_id=2), on_post("edit", 3, raw=TEXT)):
            assert "narrower audience" in run_chain(listing(topics=[2]), write).error
        assert writes(discourse) == []

    def test_the_author_needs_the_right(self, connected):
        assert "Only staff" in run_chain(on_topic("close", author_username="kim")).error
        assert "Post not found" in run_chain(on_post("delete", 3, author_username="kim")).error
        assert connected.requests == []

    def test_at_publishing(self, connected):
        local = posting.create_topic(actor("ada"), TITLE, TEXT)
        for write, message in [
            (on_post("hide"), "Discourse has no route to hide a post"),
            (on_post("edit"), "Give raw or title"),
            (on_topic("assign", member="nobody"), "No member"),
            (on_topic("move", category="nowhere"), "Category not found"),
            (on_topic("close", local.topic_id), "made on this site"),
        ]:
            (error,) = validate_workflow(read_definition(chain(write))).errors
            assert message in error.message


def test_a_change_on_the_forum_replaces_one_made_here(connected):
    other = connected.forum.reply(1, TEXT, "ada")
    sync_discourse()
    ada = actor("ada")
    posting.close_topic(ada, 1)
    posting.tag_topic(ada, 1, add=["urgent"])
    posting.move_topic(ada, 1, "team")
    assign_topic(ada, 1, member="ada")
    accept_answer(ada, other)
    move = on_topic("move", category="general", allow_wider_audience=True)
    for write in (on_topic("reopen"), on_topic("remove_tags", tags="urgent"), move):
        succeeding(write)
    succeeding(on_topic("assign", member="mod"))
    succeeding(on_post("accept"))
    assert (first_topic().closed, first_topic().category_id, tag_names()) == (False, 1, ["bug"])
    assert (Assignment.objects.get().member_id, Solution.objects.get().post_id) == (2, 2)


@pytest.mark.parametrize("operation", ["hide", "delete"])
def test_a_node_can_remove_each_post_of_a_list(connected, operation):
    connected.forum.reply(1, TEXT, "ada")
    sync_discourse()
    write = on_post(operation, "{{ json.post.id }}", deliver_to="site")
    assert run_chain(listing(post_type="reply"), write).error == ""
    assert actor("anonymous").posts().count() == 1
