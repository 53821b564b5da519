"""Dry runs, and the refusal of an import that would remove most of a forum."""

import pytest
from django.core.management import CommandError

from postsfilter import posting
from postsfilter.mirror import SourceError, apply
from postsfilter.models import Event, Post
from postsfilter.sources.loader import preconditions
from tests.helpers import actor, ids, output_of, write_jsonl
from tests.sources.samples import database_contents, deletion, post


class TestDryRun:
    @pytest.mark.parametrize("flags", [{}, {"partial": True}, {"replace": True}])
    def test_it_reports_what_the_real_run_does_and_changes_nothing(
        self, load, archive, flags, django_capture_on_commit_callbacks
    ):
        archive["forum"]["url"] = "https://one.example"
        load()
        if "replace" in flags:
            archive["forum"]["url"] = "https://two.example"
        archive["post10"]["raw"] = "plum"
        archive["solution"]["post"] = 20
        records = [*archive.values(), post(12, 1, 3, 4, "new")]
        before, event_count = database_contents(), Event.objects.count()
        with django_capture_on_commit_callbacks() as callbacks:
            predicted = load(records, dry_run=True, **flags)
        assert (database_contents(), Event.objects.count(), callbacks) == (before, event_count, [])
        assert ids("keywords:apple,new") == [10]
        real = load(records, **flags)
        assert real.changes
        assert (predicted.changes, predicted.posts, predicted.replaced) == (real.changes, real.posts, real.replaced)

    @pytest.mark.django_db(transaction=True)
    def test_the_command_on_an_empty_database(self, archive, tmp_path):
        before = database_contents()
        output = output_of("import_forum", write_jsonl(tmp_path / "forum.jsonl", archive.values()), "--dry-run")
        assert output.startswith("Would import 3 posts in 2 topics")
        assert "posts: 3 added" in output
        assert output.endswith("This was a dry run, so nothing was changed.\n")
        assert database_contents() == before

    def test_apply(self, load):
        load()
        assert apply([deletion("post", 11)], dry_run=True).changes == {("posts", "removed"): 1}
        assert ids("") == [11, 10]


class TestMassRemoval:
    def test_the_limit_is_a_forum_of_over_1000_posts(self, load, archive, tmp_path):
        load([*archive.values(), *(post(100 + n, 1, 3 + n, 1, "x", cooked="x") for n in range(997))])
        assert load(dry_run=True).changes == {("posts", "removed"): 997}
        apply([post(99, 2, 2, 1, "one more")])
        path = write_jsonl(tmp_path / "few.jsonl", archive.values())
        with pytest.raises(CommandError, match=r"remove 998 of the forum's 1,001 posts.*--partial.*--allow-removals"):
            output_of("import_forum", path)
        assert Post.objects.filter(deleted=False).count() == 1_001
        assert "998 removed" in output_of("import_forum", path, "--allow-removals")

    @pytest.fixture
    def guarded(self, load, archive, monkeypatch):
        """Four posts: two in each topic, of which one is local."""
        monkeypatch.setattr(preconditions, "_MAX_UNGUARDED_POSTS", 3)
        monkeypatch.setattr(preconditions, "_POSTS_PER_BATCH", 3)
        archive["forum"]["url"] = "https://one.example"
        load()
        posting.reply(actor("sam"), 2, "local")

    @pytest.mark.usefixtures("guarded")
    @pytest.mark.parametrize("topic", ["topic1", "topic2"])
    @pytest.mark.parametrize("how", ["absent", "deleted"])
    def test_posts_lost_through_their_topic_count_and_half_is_allowed(self, load, archive, topic, how):
        if how == "absent":
            del archive[topic]
        else:
            archive[topic]["deleted"] = True
        load(dry_run=True)
        archive["post20" if topic == "topic1" else "post11"]["deleted"] = True
        # New posts do not make up for lost ones.
        new = [post(100 + n, 2 if topic == "topic1" else 1, 10 + n, 9, "new") for n in range(5)]
        with pytest.raises(SourceError, match="remove 3 of the forum's 4 posts"):
            load([*archive.values(), *new])

    @pytest.mark.usefixtures("guarded")
    def test_replacing_and_partial_imports_are_not_limited(self, load, archive):
        assert apply([deletion("topic", 1), deletion("topic", 2)], dry_run=True).changes
        assert load([archive["forum"] | {"url": "https://two.example"}], replace=True).replaced
