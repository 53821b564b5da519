import pytest
from django.db import connection

from postsfilter.discourse import DiscourseError, get_status
from postsfilter.discourse.sync import passes
from postsfilter.models import Event, Post, Topic
from postsfilter.sources import SourceError, import_forum
from tests.discourse.server import Server, small_forum
from tests.discourse.sync.helpers import assert_same_as_backup, lines, seen, sync
from tests.helpers import ACTORS, CASES, CONFORMANCE, ids


class Killed(BaseException):
    pass


@pytest.mark.parametrize("explorer", [False, True], ids=["api", "explorer"])
def test_the_conformance_forum_is_the_same_as_from_its_backup(connect, conformance_discourse, dialect, explorer):
    forum = connect(conformance_discourse, explorer=explorer)
    forum.use(dialect)
    sync()
    assert_same_as_backup(forum, ACTORS)
    assert any("/run" in line for line in lines(conformance_discourse)) == explorer


@pytest.mark.full
@pytest.mark.parametrize("explorer", [False, True], ids=["api", "explorer"])
def test_every_conformance_case(connect, conformance_discourse, dialect, explorer):
    connect(conformance_discourse, explorer=explorer).use(dialect)
    sync()
    for case in (case for case in CASES if "close_reason:" not in case["query"]):
        for name, expected in case.get("ids", {}).items():
            assert ids(case["query"], name) == expected, (case["query"], name)


def test_data_explorers_sql_runs_on_postgresql(connect, discourse, spare_database_url):
    if not spare_database_url:
        pytest.skip("This needs the tests' PostgreSQL cluster.")
    forum = connect(discourse, explorer=True)
    forum.accept(2)
    forum.run_explorer_on(spare_database_url)
    sync()
    assert_same_as_backup(forum)


def add_awkward_things(forum):
    forum.use(mega_topic_posts=8, chunk_size=3, explorer_max_rows=7, categories_per_page=2, groups_per_page=3)
    drafts, muted = forum.create_category("Drafts", permissions={"staff": 1}), forum.create_category("Muted", parent=1)
    forum.set_settings(shared_drafts_category=drafts, lazy_load_categories_groups=[0])
    forum.mute("system", category=muted)
    forum.create_draft("A draft for later", "Nobody reads this yet.", 1, "mod")
    forum.unlist_topic(forum.create_topic("Unlisted and muted", "Hard to find.", muted, "sam"))
    long_topic = forum.create_topic("A very long topic", "It has no stream.", 1, "sam", ["urgent"])
    replies = [forum.reply(long_topic, f"Reply {number}", "kim") for number in range(12)]
    forum.whisper(long_topic, "Between us", "mod")
    forum.hide_post(replies[5])
    forum.delete_post(replies[6])
    forum.accept(replies[7])
    forum.assign(long_topic, user="mod")
    forum.pin_topic(1)
    forum.close_topic(1)
    forum.add_synonym("bug", "defect")
    forum.create_tag_group("Internal", ["urgent"], {"staff": 1})
    forum.suspend("kim")
    forum.create_user("passer-by", staged=True, email="passer@example.org")
    for _ in range(55):
        forum.create_message("A private word", "Secret greetings", "sam", ["kim"], tags=["confidential"])


@pytest.mark.parametrize("explorer", [False, True], ids=["api", "explorer"])
def test_it_brings_what_lists_leave_out_and_nothing_private(connect, discourse, dialect, explorer):
    forum = connect(discourse, explorer=explorer)
    forum.use(dialect)
    add_awkward_things(forum)
    sync()
    assert_same_as_backup(forum)
    with connection.cursor() as cursor:
        tables = [table for table in connection.introspection.table_names() if table.startswith("postsfilter")]
        stored = repr([cursor.execute(f"SELECT * FROM {table}").fetchall() for table in tables])
    assert "Between us" in stored
    assert [
        text for text in ("Secret greetings", "private word", "confidential", "passer", "@example") if text in stored
    ] == []


def test_without_a_key_it_mirrors_what_is_public_and_later_the_rest(connect, discourse):
    forum = connect(discourse, key="")
    forum.whisper(1, "Between us", "mod")
    forum.hide_post(forum.reply(1, "Spam", "kim"))
    assert "only what visitors can see" in str(sync())
    assert seen() == seen("system") == {1, 2}
    assert get_status().is_public_only

    connect(discourse)
    sync()
    assert_same_as_backup(forum)

    connect(discourse, key="")
    with pytest.raises(DiscourseError, match="Give the key, or add --replace"):
        sync()
    assert 3 in seen("sam")
    sync(replace=True)
    assert seen("system") == {1, 2}


def test_without_a_key_it_follows_the_forum_into_privacy(connect, discourse):
    forum = connect(discourse, key="")
    sync()
    forum.set_permissions(1, {"team": 1})
    sync()
    assert seen() == set()
    forum.set_permissions(1, {"everyone": 1})
    sync()
    assert seen() == {1, 2}
    forum.set_settings(login_required=True)
    with pytest.raises(DiscourseError, match="requires a login"):
        sync()
    assert seen() == set()


@pytest.mark.parametrize("explorer", [False, True], ids=["api", "explorer"])
def test_the_newest_come_first_and_a_killed_load_goes_on_quietly(connect, discourse, explorer):
    forum = connect(discourse, explorer=explorer)
    forum.use(explorer_max_rows=50)
    newest = [forum.reply(1, f"Reply {number}", "kim") for number in range(120)][-1]

    def kill(_):
        if Post.objects.exists():
            raise Killed

    with pytest.raises(Killed):
        sync(on_progress=kill)
    status = get_status()
    assert (max(seen()), len(seen()), status.is_complete, status.stage) == (newest, 50, False, "Reading posts")
    assert 0 < status.fraction_done < 1
    assert status.seconds_left > 0

    discourse.clear_requests()
    passes.sync_in_background()
    assert get_status().is_complete
    assert not any("/queries" in line and "/run" not in line for line in lines(discourse))
    assert set(Event.objects.values_list("type", flat=True)) == {"forum.imported"}
    assert_same_as_backup(forum)


def test_a_load_that_fails_in_its_closing_pass_does_not_start_again(live, discourse):
    # The walk ends with the tags, and only the walk lists every user.
    discourse.before("/tag/bug/info", lambda: discourse.fail("basic-info", 502, times=None))
    with pytest.raises(DiscourseError, match="502"):
        sync()
    assert not get_status().is_complete
    discourse.heal()
    discourse.clear_requests()
    sync()
    assert get_status().is_complete
    assert [line for line in lines(discourse) if "/list/new" in line] == []


def test_it_carries_on_from_a_backup(live, discourse, tmp_path):
    old = [live.create_topic(f"An old topic {number}", "Nothing new here.", 1, "sam") for number in range(130)]
    import_forum(live.write_backup(tmp_path / "backup.sql"))
    live.reply(old[0], "A new reply", "kim")
    live.whisper(old[1], "A new whisper", "mod")
    live.delete_topic(old[2])
    live.move_topic(old[3], 2)
    live.delete_post(2)
    sync()
    assert len([line for line in lines(discourse) if line.startswith(("GET /t/", "GET /posts.json"))]) < 12
    assert not seen() & {2, live.first_post(old[2]), live.first_post(old[3])}
    assert len(seen("system")) == 133
    with pytest.raises(SourceError, match="older"):
        import_forum(tmp_path / "backup.sql")


def test_another_forum_is_replaced_only_when_asked(live):
    import_forum(CONFORMANCE / "forum.jsonl")
    with pytest.raises(SourceError, match="--replace"):
        sync()
    assert get_status() is None
    sync(replace=True)
    assert set(Topic.objects.values_list("id", flat=True)) == {1, 2}


@pytest.mark.parametrize("is_off", [True, False], ids=["off", "read-only key"])
def test_a_forum_in_a_folder_whose_data_explorer_cannot_be_used(connect, is_off):
    with Server(small_forum(), prefix="/forum") as server:
        connect(server, key=server.forum.create_key(scopes=["global:read"]), explorer=True)
        if is_off:
            server.forum.use(plugins=())
        assert "could not use Data Explorer" in str(sync())
        assert seen("sam") == {1, 2, 3}


@pytest.mark.parametrize("explorer", [False, True], ids=["api", "explorer"])
def test_views_and_trust_levels_follow_without_an_event(connect, discourse, explorer):
    forum = connect(discourse, explorer=explorer)
    forum.update("topics", 1, views=40)
    forum.set_trust_level("kim", 3)
    sync()
    assert (ids("topic_views:40"), ids("trust_level:3")) == (ids("topic:1"), ids("username:kim"))
    assert ids("topic_views:40 trust_level:3")
    events = Event.objects.count()
    forum.update("topics", 1, views=41)
    sync()
    assert (ids("topic_views:41"), Event.objects.count()) == (ids("topic:1"), events)
