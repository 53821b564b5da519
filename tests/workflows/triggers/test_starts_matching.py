import random
import re
from contextlib import suppress

import pytest
from django.db import connection
from django.db.models import Q
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from postsfilter import PostsFilter, posting
from postsfilter.errors import PostsFilterError
from postsfilter.mirror import apply
from postsfilter.models import ChangeLog, Event, Forum, Membership, Post, Tag, Topic
from postsfilter.saved_filters import change_saved_filter, create_saved_filter
from postsfilter.testing import temporary_registration
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import notifications, watching
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.models import Match, Run, Trigger
from postsfilter_workflows.nodes.triggers import matching
from postsfilter_workflows.services import triggers, workflows
from tests.helpers import actor
from tests.sources.samples import post
from tests.workflows.admin_requests import admin_client
from tests.workflows.helpers import chain, node, published, succeeding, work

pytestmark = pytest.mark.usefixtures("small")


def standing(query, **options):
    return node("Match", "trigger:starts_matching", query=query, **options)


def fired():
    """For each new run, the ids of its posts."""
    return [[item["post"]["id"] for item in result.jsons["Match"]] for result in work()]


def like(post_id, count):
    posting.set_likes(actor("system"), post_id, count)


def test_any_cause_fires_and_what_matched_at_publishing_does_not(small):
    published(standing("keywords:apple OR likes:>2 OR tag:idea"))
    assert fired() == []
    like(10, 5)
    assert fired() == []
    like(11, 5)
    assert fired() == [[11]]
    small(post(12, 1, 3, 4, "an apple"), post(13, 1, 4, 4, "a pear"))
    assert fired() == [[12]]
    posting.edit_post(actor("mod"), 13, "an apple after all")
    assert fired() == [[13]]
    posting.tag_topic(actor("system"), 2, add=["idea"])
    assert (fired(), fired()) == ([[20]], [])


def test_time_passing_fires(pass_time):
    published(standing("post_type:first before:24 hours ago -topic_has:(username:mod)"))
    waiting, answered = (posting.create_topic(actor("sam"), title, "Help") for title in ("Waiting", "Answered"))
    posting.reply(actor("mod"), answered.topic, "Here")
    pass_time(hours=23, minutes=59, seconds=30)
    assert fired() == []
    assert abs((Trigger.objects.get().next_at - waiting.created_at).total_seconds() - 86_400) < 1
    pass_time(seconds=31)
    assert (fired(), fired()) == ([[waiting.pk]], [])


@pytest.mark.parametrize(("fire_again", "expected"), [(False, []), (True, [[11]])])
def test_a_post_fires_again_only_on_request(fire_again, expected):
    workflow = published(standing("likes:>2", fire_again=fire_again))
    like(11, 5)
    assert fired() == [[11]]
    like(11, 0)
    assert fired() == []
    for is_paused in (True, False):
        workflows.set_paused(workflow.pk, is_paused)
    like(11, 5)
    assert fired() == expected


def test_once_for_each_topic():
    like(20, 5)
    published(standing("likes:>2", once_per_topic=True))
    for post_id in (10, 11, posting.reply(actor("sam"), 2, "More").pk):
        like(post_id, 5)
    assert fired() == [[10]]
    like(posting.reply(actor("sam"), 1, "More").pk, 5)
    assert fired() == []


def test_gathering(pass_time):
    published(standing("likes:>2 order:oldest", gather=True, gather_seconds=600))
    for post_id in (11, 10, 20):
        like(post_id, 5)
        assert fired() == []
    like(20, 0)
    pass_time(minutes=11)
    (result,) = work()
    assert [item["post"]["id"] for item in result.jsons["Match"]] == [10, 11]
    assert result.nodes["Match"].warnings == ["Of the gathered posts, 1 no longer matched the query."]


def test_only_what_the_actor_sees_fires():
    published(standing("likes:>2", actor_username="anonymous"))
    like(20, 5)
    assert fired() == []
    posting.move_topic(actor("system"), 2, "Open")
    assert fired() == [[20]]


def test_what_the_log_does_not_report_is_found_by_a_review(pass_time):
    saved = create_saved_filter(actor("sam"), "Watched", "keywords:nothing", shared=True)
    published(standing("group:vips OR saved:Watched"))
    Membership.objects.create(group_id=1, member_id=2)
    pass_time(minutes=61)
    assert fired() == [[11]]
    apply([post(12, 1, 3, 4, "quince")])
    assert fired() == []
    change_saved_filter(actor("sam"), saved.pk, query="keywords:quince")
    pass_time(minutes=2)
    assert fired() == [[12]]


def test_pruned_events_are_made_up_for():
    published(standing("likes:>2"))
    like(11, 5)
    end = watching.assign_positions().last_position
    Event.objects.all().delete()
    ChangeLog.objects.update(pruned_through=end)
    assert fired() == [[11]]


def test_a_first_import_starts_nothing(small):
    published(standing("keywords:plum"))
    Forum.objects.update(imported_at=None)
    small(post(12, 1, 3, 4, "plum"))
    assert Event.objects.latest("id").type == "forum.imported"
    assert fired() == []
    reply = posting.reply(actor("sam"), 1, "plum")
    assert fired() == [[reply.pk]]


def test_a_changed_query_starts_from_what_it_matches_then():
    workflow = published(standing("keywords:apple"))
    workflows.save_draft(workflow.pk, read_definition(chain(standing("keywords:apple,banana"))))
    workflows.publish(workflow.pk)
    like(11, 1)
    assert fired() == []


def test_of_two_workers_only_one_fires():
    published(standing("likes:>2"))
    like(11, 5)
    log, copies = watching.assign_positions(), [Trigger.objects.get() for _ in range(2)]
    events = list(Event.objects.filter(position__gt=copies[0].position))
    assert triggers.poll(copies[0], timezone.now(), events, log.last_position)
    # As the second worker saw them before the first had stored anything.
    Match.objects.all().delete()
    assert not triggers.poll(copies[1], timezone.now(), events, log.last_position)
    assert Run.objects.count() == 1


def test_a_failing_trigger_holds_up_no_other_and_loses_nothing(pass_time, mailoutbox, admin_user):
    is_broken = []

    def fragile(values, context):
        if is_broken:
            raise RuntimeError("The plugin is down")
        return Q(like_count__gt=2)

    with temporary_registration() as registry:
        registry.add_filter("fragile", fragile)
        published(standing("fragile:yes"), name="Fragile")
        published(node("Match", "trigger:post_created", query="fragile:yes"), name="Old")
        published(standing("likes:>2"), name="Sound")
        is_broken.append(True)
        like(reply_id := posting.reply(actor("sam"), 1, "New").pk, 5)
        assert [(each.run.workflow.name, each.status) for each in work()] == [("Old", "error"), ("Sound", "success")]
        notifications.send_due()
        assert "The workflow Fragile has a failing trigger" in [mail.subject for mail in mailoutbox]
        assert "The plugin is down" in admin_client().get("/workflows/").text
        is_broken.clear()
        pass_time(seconds=6)
        assert (fired(), Trigger.objects.filter(failures__gt=0).count()) == ([[reply_id]], 0)


def test_a_renamed_exclusion_stops_it_and_does_not_widen_it():
    published(standing("-tag:bug"))
    tag = Tag.objects.get(name="bug")
    tag.name = "defect"
    tag.save()
    assert fired() == []
    assert "excluding it would exclude nothing" in Trigger.objects.get().error


def test_a_limit_is_refused_and_a_test_takes_the_first_match():
    with pytest.raises(InvalidWorkflow, match="has no limit"):
        published(standing("max_results:5"))
    assert [item["post"]["id"] for item in succeeding(standing("keywords:banana"), dry_run=True)] == [11]


def test_a_change_is_tested_without_reading_other_topics():
    published(standing("keywords:apple -topic_has:(username:mod)"))
    like(11, 1)
    with CaptureQueriesContext(connection) as queries:
        watching.follow_log()
    reads = [query["sql"] for query in queries if 'FROM "postsfilter_post"' in query["sql"]]
    assert reads
    assert all(re.search(r'"(topic_)?id" IN \(1+\)', sql) for sql in reads)


QUERIES = [
    "likes:>0 -tag:bug",
    "topic_has:(keywords:plum) post_type:first",
    "topic_last:(username:mod) status:open",
    "topic_first:(likes:>0) self_reply:no",
    "-author_has:(keywords:plum after:2 hours ago)",
    "topic_has:(author_has:(likes:>1))",
    "author_has:(topic_replies:>2 category:open)",
    "before:1 hour ago topic_after:3 hours ago",
    "topic_keywords:plum OR title:pear OR solved:yes",
    "self_reply:yes OR participants:1",
]


def change_something(rng):
    posts, topic_ids = (
        list(Post.objects.order_by("id")),
        list(Topic.objects.order_by("id").values_list("id", flat=True)),
    )
    author, system, word = actor(rng.choice(["sam", "mod"])), actor("system"), rng.choice(["plum", "pear"])
    post_id, topic_id = rng.choice(posts).pk, rng.choice(topic_ids)
    rng.choice(
        [
            lambda: posting.create_topic(author, f"A {word}", "Text", category="Open", created_at=timezone.now()),
            lambda: posting.reply(author, topic_id, word),
            lambda: posting.reply(author, topic_id, word),
            lambda: posting.edit_post(system, post_id, word),
            lambda: like(post_id, rng.randrange(3)),
            lambda: posting.set_hidden(system, post_id, rng.random() < 0.7),
            lambda: posting.delete_post(system, post_id),
            lambda: posting.tag_topic(system, topic_id, replace=rng.choice([[], ["bug"]])),
            lambda: posting.move_topic(system, topic_id, rng.choice(["Open", "VIP"])),
            lambda: rng.choice([posting.close_topic, posting.reopen_topic])(system, topic_id),
            lambda: apply([post(11, rng.choice([1, 2]), 9, 2, word, author=rng.choice([1, 2]))]),
        ]
    )()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 12))])
def test_it_fires_what_running_the_whole_query_again_would(seed, pass_time, monkeypatch):
    monkeypatch.setattr(matching, "_REVIEW_SECONDS", 10**9)
    rng = random.Random(seed)
    watched = {
        query: published(standing(query, actor_username="anonymous", fire_again=True), name=query) for query in QUERIES
    }

    def read_matches():
        return {query: set(PostsFilter(query).search().values_list("id", flat=True)) for query in QUERIES}

    before, fired_count = read_matches(), 0
    for number in range(100):
        if number >= 25 and fired_count > 20:
            break
        for _ in range(rng.randint(1, 3)):
            with suppress(PostsFilterError):
                change_something(rng)
        pass_time(minutes=rng.choice([0, 0, 47]))
        watching.follow_log()
        watching.check_due()
        now = read_matches()
        for query, workflow in watched.items():
            assert sorted(run.post_id for run in workflow.runs.all()) == sorted(now[query] - before[query]), query
        fired_count += Run.objects.all().delete()[0]
        before = now
    assert fired_count > 20
