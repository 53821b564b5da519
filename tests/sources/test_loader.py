"""Importing again: the mirror follows the source, and what was made here stays."""

import pytest
from django.contrib.auth.models import User

from postsfilter import Guardian, UnknownActor, posting
from postsfilter.db import counters
from postsfilter.models import Forum, Member, Post, Tag, Topic
from postsfilter.saved_filters import create_saved_filter
from postsfilter.sources.demo import load_demo
from postsfilter.sources.errors import SourceError
from tests.helpers import actor, ids, run
from tests.sources.samples import database_contents, post


@pytest.fixture
def mirror(load):
    load()


def numbers(topic_id):
    return list(Post.objects.filter(topic_id=topic_id).order_by("number").values_list("raw", "number", "reply_to"))


@pytest.mark.usefixtures("mirror")
class TestFollowingTheSource:
    def test_importing_twice_changes_nothing_but_the_time(self, load):
        before, first_time = database_contents(), Forum.load().imported_at
        assert not load().changes
        assert database_contents() == before
        assert Forum.load().imported_at > first_time

    def test_edits_and_moves_arrive(self, load, archive):
        archive["topic1"] |= {"title": "Renamed", "tags": [2]}
        archive["post11"] |= {"topic": 2, "raw": "damson"}
        load()
        assert ids("keywords:renamed tag:idea status:noreplies") == [10]
        assert ids("keywords:damson topic_replies:1 solved:yes", "sam") == [11]
        assert ids("keywords:cafe,banana OR tag:bug", "sam") == []

    def test_posts_may_swap_numbers(self, load, archive):
        archive["post10"]["number"], archive["post11"]["number"] = 2, 1
        load()
        assert ids("keywords:cafe post_type:first") == [11]

    @pytest.mark.parametrize(
        ("withdraw", "left"),
        [
            (lambda archive: archive["vips"].update(members=[]), [11, 10]),
            (lambda archive: archive["open"].update(readers=[]), [20]),
            (lambda archive: archive.pop("vips"), [11, 10]),
            (lambda archive: archive.pop("open"), [20]),
            (lambda archive: archive.pop("topic1"), [20]),
            (lambda archive: archive.pop("post11"), [20, 10]),
        ],
    )
    def test_withdrawn_access_arrives_and_can_return(self, load, archive, withdraw, left):
        original = [dict(record) for record in archive.values()]
        withdraw(archive)
        load()
        assert ids("", "sam") == left
        assert Post.objects.count() == 3
        load(original)
        assert ids("", "sam") == [20, 11, 10]

    def test_vanished_names_and_plugin_records_stop_counting(self, load, archive):
        kept_guardian = actor("mod")
        for name in ("mod", "bug", "solution", "assignment"):
            del archive[name]
        load()
        assert ids("tag:bug OR tag:* OR solved:yes OR assigned_to:*", "system") == []
        assert not kept_guardian.is_logged_in
        with pytest.raises(UnknownActor):
            actor("mod")

    def test_an_older_export_needs_a_flag(self, load, archive):
        del archive["post20"]
        with pytest.raises(SourceError, match="--allow-older"):
            load()
        load(allow_older=True)
        assert ids("", "sam") == [11, 10]

    def test_a_failure_while_storing_changes_nothing(self, load, archive, monkeypatch):
        def interrupt(_):
            raise KeyboardInterrupt

        before = database_contents()
        archive["post10"]["raw"] = "changed"
        monkeypatch.setattr(counters, "refresh", interrupt)
        with pytest.raises(KeyboardInterrupt):
            load()
        assert database_contents() == before
        assert ids("keywords:apple") == [10]


@pytest.mark.usefixtures("mirror")
class TestKeepingLocalWork:
    def test_a_local_reply_moves_after_the_sources(self, load, archive):
        posting.reply(actor("sam"), 1, "local a", reply_to=2)
        posting.reply(actor("sam"), 1, "local b", reply_to=3)
        load([*archive.values(), post(12, 1, 3, 4, "new", reply_to=2)])
        assert numbers(1)[2:] == [("new", 3, 2), ("local a", 4, 2), ("local b", 5, 4)]
        assert Topic.objects.get(pk=1).reply_count == 4

    def test_a_local_reply_follows_the_post_that_it_answers(self, load, archive):
        posting.reply(actor("sam"), 1, "local", reply_to=2)
        archive["post11"]["number"] = 7
        load()
        assert ("local", 3, 7) in numbers(1)

    def test_a_local_tag_that_becomes_a_synonym_follows(self, load, archive):
        posting.tag_topic(actor("system"), 2, add=["defect"])
        archive["bug"]["synonyms"] = ["Defect"]
        load()
        assert ids("tag:bug", "sam") == ids("tag:defect", "sam") == [20, 11, 10]

    def test_a_source_edit_that_is_held_back_is_named(self, load, archive):
        posting.edit_post(actor("mod"), 10, "mended")
        Post.objects.update(updated_at="2026-02-01T00:00Z")
        archive["post10"] |= {"raw": "redacted", "updated_at": "2026-03-01"}
        assert "post 10" in str(load())

    def test_a_vanished_post_gives_up_its_number(self, load, archive):
        archive["post11"] = post(12, 1, 2, 4, "new")
        load()
        assert numbers(1) == [("apple", 1, None), ("new", 2, None), ("banana", 3, None)]

    def test_edits_deletions_and_closings_stay(self, load, archive):
        posting.edit_post(actor("mod"), 10, "redacted")
        posting.delete_post(actor("mod"), 11)
        posting.close_topic(actor("mod"), 1, "duplicate")
        archive["post10"]["like_count"] = 5
        load()
        assert ids("") == ids("keywords:redacted likes:5 close_reason:duplicate") == [10]

    def test_a_change_that_the_source_makes_too_follows_the_source_again(self, load, archive):
        posting.close_topic(actor("mod"), 1)
        posting.tag_topic(actor("mod"), 1, add=["idea"])
        archive["topic1"] |= {"closed": True, "tags": [1, 2]}
        load()
        archive["topic1"] |= {"closed": False, "tags": [1]}
        load()
        assert ids("status:open -tag:idea") == [11, 10]

    def test_tag_changes_stay_and_tags_of_one_name_merge(self, load, archive):
        posting.tag_topic(actor("system"), 1, add=["Triaged", "idea"], remove=["bug"])
        del archive["idea"]
        archive["topic2"]["tags"] = [7, 8]
        load(
            [
                *archive.values(),
                {"type": "tag", "id": 7, "name": "triaged"},
                {"type": "tag", "id": 8, "name": "TRIAGED"},
            ]
        )
        assert list(Tag.objects.filter(key="triaged").values_list("id", flat=True)) == [7]
        assert ids("tag:triaged+idea -tag:bug") == [11, 10]
        assert ids("tag:triaged", "sam") == [20, 11, 10]

    def test_a_local_member_is_never_joined_to_a_namesake(self, load, archive):
        login = Guardian(User.objects.create(username="kim"))
        posting.reply(login, 1, "local")
        load([*archive.values(), {"type": "member", "id": 3, "username": "Kim", "admin": True}])
        assert (login.member.username, login.is_admin) == ("kim-local", False)


class TestAnotherForum:
    @pytest.mark.parametrize("differs_in", ["url", "topics"])
    def test_it_is_refused(self, load, archive, differs_in):
        archive["forum"]["url"] = "https://one.example"
        load()
        archive["forum"]["url"] = "https://two.example" if differs_in == "url" else None
        if differs_in == "topics":
            archive["topic1"]["created_at"] = archive["topic2"]["created_at"] = "2025-01-01"
        with pytest.raises(SourceError, match="--replace"):
            load()
        assert load(same_forum=True).replaced is None

    def test_replacing_keeps_logins_and_saved_filters_but_no_rights(self, load, archive):
        archive["forum"]["url"] = "https://one.example"
        load()
        login = Guardian(User.objects.create(username="boss"))
        Member.objects.filter(username="mod").update(user=User.objects.get())
        create_saved_filter(login, "mine", "tag:bug")
        archive["forum"]["url"] = "https://two.example"
        archive["post10"]["raw"] = "other"
        assert load(replace=True).replaced == "Small"
        assert (login.member.username, login.is_staff) == ("mod-local", False)
        assert ids("saved:mine", "mod-local") == [11, 10]
        assert ids("keywords:apple") == []

    def test_an_untouched_demo_is_simply_replaced(self, load):
        assert load_demo().posts > 1000
        assert run("after:today", now=None).count()
        assert run("solved:yes").count()
        assert run("assigned_to:*", "admin").count()
        load()
        assert ids("") == [11, 10]
        with pytest.raises(SourceError, match="holds Small already"):
            load_demo()

    def test_a_demo_that_was_written_in_is_not(self, load):
        load_demo()
        posting.create_topic(actor("admin"), "Mine", "Text")
        with pytest.raises(SourceError, match="made here"):
            load()
