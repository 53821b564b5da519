"""What goes wrong only on a forum that is large or busy, made small by lower limits."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from postsfilter.discourse import Client, budget, get_connection, get_status
from postsfilter.discourse.budget import Priority
from postsfilter.discourse.sync import access, draining, groups, passes, pending, threads
from postsfilter.discourse.sync.session import Session
from postsfilter.models import DiscourseRequest, Membership, PendingRead, Sighting, SyncState
from tests.discourse.sync.helpers import assert_same_as_backup, deliver, lines, seen, sync


def test_a_first_load_goes_on_though_a_pass_takes_longer_than_its_interval(live, monkeypatch):
    original, readings = access.read_permissions, []

    def slow(session):
        original(session)
        readings.append(session.state.permissions_at)
        session.save(permissions_at=timezone.now() - timedelta(minutes=6))

    monkeypatch.setattr(access, "read_permissions", slow)
    sync()
    assert len(readings) == 2


def test_a_first_load_follows_permissions_meanwhile(live):
    for number in range(60):
        live.reply(1, f"Reply {number}", "kim")
    seen_at_steps = []

    def on_progress(_):
        if seen() and not seen_at_steps:
            live.set_permissions(1, {"team": 1})
            Sighting.objects.filter(kind="pass").update(seen_at=F("seen_at") - timedelta(minutes=6))
        if seen() or seen_at_steps:
            seen_at_steps.append(seen())

    sync(on_progress=on_progress)
    assert seen_at_steps[1] == set()


def test_a_long_queue_does_not_keep_the_permissions_waiting(live, monkeypatch):
    topics = [live.create_topic(f"Topic {number}", "One of many.", 1, "kim") for number in range(6)]
    sync()
    pending.add(pending.Kind.TOPIC, topics)
    SyncState.objects.update(swept_until=timezone.now() - timedelta(days=1))
    original, monotonic, hours = threads.try_read_thread, passes.time.monotonic, []

    def slow(*arguments):
        try:
            return original(*arguments)
        finally:
            hours.append(3_600)

    monkeypatch.setattr(threads, "try_read_thread", slow)
    monkeypatch.setattr(passes.time, "monotonic", lambda: monotonic() + sum(hours))
    passes.sync_in_background()
    assert PendingRead.objects.count() == 4


def test_a_stream_of_webhooks_does_not_starve_the_pass(live, settings, monkeypatch):
    settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE = 10
    waits = []

    def keep_busy():
        while DiscourseRequest.objects.count() < 8:
            budget.take(Priority.PROMPT)

    def wait(_, seconds):
        waits.append(seconds)
        assert len(waits) < 5
        DiscourseRequest.objects.all().delete()
        keep_busy()

    keep_busy()
    monkeypatch.setattr(Client, "wait", wait)
    with Client(get_connection(), Priority.BACKGROUND) as client:
        assert "title" in client.get("/site/basic-info.json")
    assert waits


def test_two_readers_of_one_hint_do_not_put_it_back_for_each_other(live, monkeypatch):
    live.use(chunk_size=1)
    sync()
    pending.add_posts([(1, 2)], urgent=True)
    original, sessions = threads._fetch_posts, []

    def overtaken(session, *arguments):
        """The later reader stores its first batch, the earlier one gives up, and then the later one ends."""
        batches = original(session, *arguments)
        yield next(batches)
        if session is sessions[0]:
            monkeypatch.setattr(threads.timezone, "now", lambda: began)
            monkeypatch.setattr(threads.topics, "read_references", lambda *_: monkeypatch.setattr(timezone, "now", now))
            assert draining.read_next(sessions[1])
        yield from batches

    now, began = timezone.now, timezone.now()
    monkeypatch.setattr(threads, "_fetch_posts", overtaken)
    with Client(get_connection()) as client:
        sessions += [Session(client, SyncState.objects.get()) for _ in range(2)]
        assert draining.read_next(sessions[0])
    assert not PendingRead.objects.exists()


def test_someone_may_leave_a_large_group_while_its_pages_are_read(live, discourse, monkeypatch):
    monkeypatch.setattr(groups, "MEMBERS_PER_PAGE", 4)
    for name in ["zoe", *(f"member{number}" for number in range(9, 0, -1))]:
        live.add_member("team", live.create_user(name))
    discourse.before(r"groups/team/.*offset=[1-9]", lambda: live.remove_member("team", "zoe"))
    sync()
    members = set(Membership.objects.filter(group_id=41).values_list("member_id", flat=True))
    assert members == {row["user_id"] for row in live.where("group_users", group_id=41)}


def test_someone_may_join_a_large_group_while_its_pages_are_read(live, discourse, monkeypatch):
    monkeypatch.setattr(groups, "MEMBERS_PER_PAGE", 4)
    for number in range(9):
        live.add_member("team", live.create_user(f"member{number}"))
    discourse.before(r"groups/team/.*offset=[1-9]", lambda: live.add_member("team", live.create_user("zoe")))
    sync()
    assert 3 in seen("zoe")


def test_a_reply_to_a_topic_without_a_stream_costs_few_requests(live, discourse):
    live.use(mega_topic_posts=8, chunk_size=3)
    for number in range(30):
        live.reply(1, f"Reply {number}", "kim")
    sync()
    live.take_webhooks()
    whisper, reply = live.whisper(1, "Between us", "mod"), live.reply(1, "One more", "sam")
    discourse.clear_requests()
    deliver(live.take_webhooks()[-1:])
    assert {whisper, reply} <= seen("mod")
    assert len(lines(discourse)) <= 4


def test_a_forum_that_refuses_the_later_pages_of_its_list(live, discourse):
    live.use(honours_per_page=False)
    for number in range(35):
        live.create_topic(f"Topic {number}", "One of many.", 1, "kim")
    discourse.fail(r"/latest.json.*[?&]page=[1-9]", 400, times=None)
    sync()
    assert get_status().is_complete
    assert_same_as_backup(live)
