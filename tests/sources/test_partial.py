"""Partial imports: `mirror.apply` and `import_forum --partial`."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from postsfilter import Guardian, posting
from postsfilter.extensions.registry import registry
from postsfilter.mirror import SourceError, apply
from postsfilter.models import FIRST_LOCAL_ID, Category, Event, Forum, Member, Post, Tag, Topic
from tests.helpers import actor, ids, output_of, write_jsonl
from tests.sources.samples import database_contents, deletion, post


@pytest.fixture
def mirror(load):
    load()


@pytest.mark.usefixtures("mirror")
class TestApplying:
    def test_a_post_refers_to_stored_rows_and_nothing_else_changes(self):
        summary = apply([post(12, 1, 3, 4, "damson", author=2)])
        assert summary.changes == {("posts", "added"): 1}
        assert not summary.notes
        assert ids("keywords:damson username:mod topic_replies:2 tag:bug solved:yes") == [12]
        assert ids("assigned_to:mod", "mod") == [12, 11, 10]
        assert ids("", "sam") == [12, 20, 11, 10]

    def test_topics_and_groups_refer_to_stored_rows(self, archive):
        summary = apply([archive["topic1"] | {"category": 2, "tags": [2], "title": "Plum"}, archive["vips"]])
        assert not summary.notes
        assert ids("") == []
        assert ids("keywords:plum tag:idea category:vip", "sam") == [10]
        assert Topic.objects.get(pk=1).author_id == 1

    def test_applying_twice_changes_nothing(self, archive):
        records = [post(12, 1, 2, 4, "new"), post(12, 1, 2, 4, "new"), deletion("post", 20), archive["forum"]]
        assert apply(records).changes
        before = database_contents()
        assert not apply(records).changes
        assert database_contents() == before

    @pytest.mark.parametrize(
        ("record", "left"),
        [
            (deletion("post", 11), [20, 10]),
            ({"type": "Post", "ID": "11", "Deleted": "TRUE", "topic": 1}, [20, 10]),
            (post(11, 99, 2, 2, "gone with its topic", deleted=True), [20, 10]),
            (deletion("topic", 1), [20]),
            (deletion("category", 1), [20]),
            (deletion("group", 1), [11, 10]),
        ],
    )
    def test_a_deletion_needs_only_an_id_and_can_be_undone(self, archive, record, left):
        apply([record])
        assert ids("", "sam") == left
        apply(archive.values())
        assert ids("", "sam") == [20, 11, 10]

    def test_a_deleted_member_keeps_their_posts_and_a_deleted_tag_stops_matching(self):
        apply([deletion("member", 2), deletion("tag", 1)])
        assert Member.objects.get(pk=2).deleted
        assert Post.objects.get(pk=11).author_id == 2
        assert ids("tag:*") == []

    @pytest.mark.parametrize("kind", ["member", "group", "category", "tag", "topic", "post"])
    def test_deleting_an_unknown_id_is_only_noted(self, kind):
        before = database_contents()
        summary = apply([deletion(kind, 99)])
        assert not summary.changes
        assert "deletions of unknown" in str(summary)
        assert database_contents() == before

    @pytest.mark.parametrize(
        ("records", "message"),
        [
            ([post(12, 1, 3, 4, "fine"), post(13, 9, 1, 4, "lost")], "line 2: post 13 is in topic 9, which is neither"),
            ([deletion("topic", 9), post(13, 9, 1, 4, "lost")], "post 13 is in topic 9"),
            ([post(12, 1, 3, 4, "one"), post(12, 1, 3, 4, "two")], "post 12 is there already, on line 1"),
            ([post(11, 1, 2, 4, "kept"), deletion("post", 11)], "post 11 is there already"),
            ([{"type": "post", "id": 11, "hidden": True}], "it lacks `topic`"),
            ([{"type": "post", "id": 11, "deleted": "maybe"}], "cannot be read"),
            ([{"type": "post", "deleted": True}], "it lacks `id`"),
            ([deletion("post", FIRST_LOCAL_ID)], "is too large"),
            ([{"type": "forum", "format": 2}], "format 2"),
            ([{"id": 1}], 'must have a "type"'),
            ([{"type": "post", 1: 2}], "keys are strings"),
            (["post"], "must be a dictionary"),
            (deletion("post", 11), "list of dictionaries"),
            (None, "list of dictionaries"),
        ],
    )
    def test_bad_records_are_refused_and_nothing_is_applied(self, records, message):
        before = database_contents()
        with pytest.raises(SourceError, match=message):
            apply(records)
        assert database_contents() == before

    def test_references_that_resolve_nowhere_are_treated_as_in_a_full_import(self, archive):
        topic = archive["topic1"] | {"category": 9, "tags": [1, 9]}
        summary = apply([topic, post(12, 1, 3, 4, "new", author=9), archive["vips"] | {"members": [1, 9]}])
        assert len(summary.notes) == 4
        assert ids("", "sam") == [20]
        assert ids("tag:bug", "system") == [12, 11, 10]
        apply([{"type": "category", "id": 9, "name": "Late"}])
        assert ids("") == [12, 11, 10]

    def test_a_loop_through_stored_categories_is_made_private(self, archive):
        apply([archive["vip"] | {"parent": 1}])
        assert "own ancestor" in str(apply([archive["open"] | {"parent": 2}]))
        assert Category.objects.values_list("parent", "readers").get(pk=1) == (None, [])

    def test_a_record_is_whole_and_the_summary_says_what_that_opens(self):
        summary = apply([{"type": "category", "id": 2, "name": "Renamed"}])
        assert summary.notes == {"categories whose readers are no longer limited": 1}
        assert ids("") == [20, 11, 10]

    def test_the_sources_tags_of_one_name_both_stay_usable(self, archive):
        apply([{"type": "tag", "id": 7, "name": "BUG"}])
        apply([archive["topic1"], archive["topic2"] | {"tags": [7]}])
        assert ids("tag:bug", "sam") == [20, 11, 10]

    def test_times_may_be_datetimes(self):
        apply([post(12, 1, 3, 4, "new") | {"created_at": datetime(2026, 2, 1, tzinfo=UTC)}])
        assert ids("after:2026-01-20") == [12]

    def test_only_new_posts_are_announced(self, archive):
        apply([post(12, 1, 3, 4, "new"), archive["post10"] | {"raw": "edited"}])
        assert [event.post_id for event in Event.objects.filter(type="post.created")] == [12]

    def test_it_shares_the_callers_transaction(self):
        before = database_contents()
        with transaction.atomic():
            apply([post(12, 1, 3, 4, "new")])
            with pytest.raises(SourceError):
                apply([post(13, 9, 1, 4, "lost")])
            assert ids("keywords:new") == [12]
            transaction.set_rollback(True)
        assert database_contents() == before

    def test_the_command(self, tmp_path):
        path = write_jsonl(tmp_path / "changes.jsonl", [post(12, 1, 3, 1, "old"), deletion("post", 11)])
        with pytest.raises(CommandError, match="add --partial"):
            output_of("import_forum", path)
        with pytest.raises(CommandError, match="cannot be combined"):
            output_of("import_forum", path, "--partial", "--replace")
        assert "posts: 1 added, 1 removed" in output_of("import_forum", path, "--partial")
        assert ids("") == [12, 10]


@pytest.mark.usefixtures("mirror")
class TestKeepingLocalWork:
    def test_a_local_reply_makes_room_and_a_local_edit_stays(self, archive):
        first = posting.reply(actor("sam"), 1, "local a")
        second = posting.reply(actor("sam"), 1, "local b", reply_to=3)
        posting.edit_post(actor("mod"), 10, "redacted")
        apply([post(12, 1, 3, 4, "new"), archive["post10"] | {"like_count": 5}])
        rows = Post.objects.filter(topic=1, number__gt=2).order_by("number").values_list("id", "number", "reply_to")
        assert list(rows) == [(12, 3, None), (first.pk, 4, None), (second.pk, 5, 4)]
        assert ids("keywords:redacted likes:5") == [10]

    def test_a_local_deletion_stays_until_the_source_deletes_too(self, archive):
        posting.delete_post(actor("mod"), 11)
        apply([archive["post11"]])
        assert ids("") == [10]
        apply([deletion("post", 11)])
        apply([archive["post11"]])
        assert ids("") == [11, 10]

    def test_local_names_give_way(self):
        login = Guardian(User.objects.create(username="kim"))
        posting.reply(login, 1, "local")
        by_system = posting.reply(actor("system"), 1, "automatic")
        posting.tag_topic(actor("system"), 2, add=["Triaged"])
        system = {"type": "member", "id": -1, "username": "system", "system": True, "admin": True}
        apply([{"type": "member", "id": 3, "username": "Kim"}, system, {"type": "tag", "id": 7, "name": "triaged"}])
        assert login.member.username == "kim-local"
        assert Post.objects.get(pk=by_system.pk).author_id == -1
        assert list(Tag.objects.filter(key="triaged").values_list("id", "topics")) == [(7, 2)]


class TestTheForumRecord:
    def test_settings_stay_unless_they_are_named(self, load, archive):
        archive["forum"] |= {"login_required": True, "draft_readers": [1]}
        load()
        apply([post(12, 1, 3, 4, "new")])
        apply([{"type": "forum", "format": 1, "draft_readers": None}])
        assert Forum.objects.values_list("name", "login_required", "draft_readers").get() == ("Small", True, None)
        apply([{"type": "forum", "format": 1, "login_required": False}])
        assert ids("") == [12, 11, 10]

    def test_a_different_forum_is_refused(self, load, archive):
        archive["forum"]["url"] = "https://one.example"
        load()
        moved = [archive["forum"] | {"url": "https://two.example"}]
        unnamed = [{"type": "forum", "format": 1}, archive["topic1"] | {"created_at": "2020-01-01"}]
        for records in (moved, unnamed):
            with pytest.raises(SourceError, match="different forum"):
                apply(records)
        load(moved, partial=True, same_forum=True)
        assert Forum.load().url == "https://two.example"

    def test_an_export_from_before_a_change_is_refused_as_older(self, load, archive):
        load()
        apply([archive["post10"]])
        assert not load().changes
        for change in (post(12, 1, 3, 9, "new"), archive["post10"] | {"updated_at": "2026-02-01"}):
            apply([change])
            apply([archive["post11"]])
            with pytest.raises(SourceError, match="older than the last import"):
                load()
            load(allow_older=True)
            assert not load().changes

    def test_as_of_dates_a_change_that_has_no_time_and_never_goes_back(self, load, archive):
        load()
        apply([archive["forum"] | {"as_of": "2026-03-01"}, deletion("group", 1)])
        apply([archive["forum"] | {"as_of": "2026-01-01"}])
        with pytest.raises(SourceError, match="that one at 2026-03-01"):
            load()

    def test_an_empty_database_takes_changes_and_then_only_that_forum(self, load, archive):
        apply([archive["topic1"] | {"category": None}, archive["post10"]])
        assert ids("keywords:cafe") == [10]
        with pytest.raises(SourceError, match="different forum"):
            load([archive["forum"], archive["topic1"] | {"created_at": "2026-02-01"}])
        load()
        assert ids("keywords:cafe,banana") == [11, 10]
        assert Event.objects.latest("id").type == "forum.imported"


@pytest.mark.usefixtures("mirror")
class TestPlugins:
    def test_solutions_are_added_and_deleted(self):
        apply([{"type": "solution", "post": 20}])
        assert ids("solved:yes", "sam") == [20, 11, 10]
        apply([{"type": "solution", "post": 11, "deleted": True}])
        assert ids("solved:yes", "sam") == [20]
        assert "unknown solutions" in str(apply([{"type": "solution", "post": 11, "deleted": True}]))

    def test_assignments_are_added_and_deleted(self):
        topic1, topic2 = ({"type": "assignment", "topic": topic_id} for topic_id in (1, 2))
        apply([topic1 | {"group": 1}, topic1 | {"member": 1}, topic2 | {"member": 2}])
        apply([topic1 | {"member": 1, "deleted": True}])
        assert ids("assigned_to:vips assigned_to:mod -assigned_to:sam", "system") == [11, 10]
        reassign = [topic1 | {"member": 1}, topic1 | {"deleted": True}]
        apply(reassign)
        assert not apply(reassign).changes
        assert (ids("assigned_to:sam", "system"), ids("assigned_to:mod,vips", "system")) == ([11, 10], [20])
        assert "unknown assignments" in str(apply([topic2 | {"group": 1, "deleted": True}]))

    def test_a_plugin_without_apply_is_not_called_and_its_records_are_noted(self):
        @dataclass
        class Vote:
            post: int

        calls = []
        with registry.temporarily():
            registry.add_record_type("vote", Vote, load=lambda *arguments: calls.append(arguments), dump=list)
            summary = apply([{"type": "vote", "post": 10}, post(12, 1, 3, 4, "new")])
        assert calls == []
        assert summary.notes == {"vote records, which their plugin takes only in a full import, left out": 1}


def test_no_statement_scans_a_table(load, archive):
    load()
    posting.reply(actor("system"), 1, "local", reply_to=2)
    posting.tag_topic(actor("system"), 2, add=["Triaged"])
    records = [
        *(archive[name] for name in ("forum", "sam", "vips", "solution", "assignment")),
        archive["vip"] | {"parent": 1},
        archive["topic1"] | {"title": "New", "tags": [2]},
        {"type": "member", "id": -1, "username": "system", "system": True},
        {"type": "tag", "id": 7, "name": "triaged", "synonyms": ["seen"]},
        archive["post11"] | {"number": 3, "raw": "moved"},
        post(12, 1, 2, 4, "new", author=2),
        deletion("post", 20),
    ]
    with CaptureQueriesContext(connection) as queries:
        apply(records)
    assert Topic.objects.get(pk=1).reply_count == 3
    assert find_scans(query["sql"] for query in queries) == []


def find_scans(statements):
    """Return the steps of the statements' plans that read a whole table, or every local row of one."""
    is_postgresql = connection.vendor == "postgresql"
    # None of these grows with the forum.
    small = ("postsfilter_workflows_trigger", "postsfilter_forum", "postsfilter_changelog", "pf_member_system")
    scans = []
    with connection.cursor() as cursor:
        if is_postgresql:
            cursor.execute("SET LOCAL enable_seqscan = off")
        for sql in (sql for sql in statements if sql.split()[0] in ("SELECT", "UPDATE", "DELETE")):
            cursor.execute(f"EXPLAIN {'' if is_postgresql else 'QUERY PLAN'} {sql}")
            for *_, step in cursor.fetchall():
                is_scan = re.search(r"Seq Scan|^SCAN (?!.*VIRTUAL TABLE INDEX \d+:=)|\(rowid[<>]", step)
                if is_scan and not any(name in step for name in small):
                    scans.append((step, sql))
    return scans
