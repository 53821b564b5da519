"""Periods, comparisons, words and refusals, on forums made for each."""

from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from postsfilter import InvalidFilter, InvalidInput, summarize
from postsfilter.results.summary import words
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import MemberFactory, PostFactory, TopicFactory
from tests.helpers import actor, api_client, output_of, run

pytestmark = pytest.mark.django_db


def post(time, raw="Text", **fields):
    return PostFactory(created_at=datetime.fromisoformat(time).replace(tzinfo=UTC), raw=raw, **fields)


def test_days_follow_the_time_zone_when_clocks_change():
    for time in ("2026-03-28T22:59:59.999999", "2026-03-28T23:00", "2026-03-29T21:59", "2026-03-29T22:00"):
        post(time)
    result = summarize(run("after:2026-03-28 before:2026-04-01", timezone="Europe/Paris"), group_by="day")
    assert [(group["name"], group["start"], group["posts"]) for group in result["groups"]] == [
        ("2026-03-28", "2026-03-27T23:00:00Z", 1),
        ("2026-03-29", "2026-03-28T23:00:00Z", 2),
        ("2026-03-30", "2026-03-29T22:00:00Z", 1),
        ("2026-03-31", "2026-03-30T22:00:00Z", 0),
    ]


def test_an_empty_forum_has_zeros_for_its_period():
    result = summarize(run("after:2026-06-03"), group_by="week", compare="previous")
    assert [(group["name"], group["posts"]) for group in result["groups"]] == [
        ("2026-06-03", 0),
        ("2026-06-08", 0),
        ("2026-06-15", 0),
    ]
    assert (result["totals"]["answered_share"], result["totals"]["first_reply_median_seconds"]) == (None, None)
    assert result["rising"] == {"tags": [], "topics": [], "words": [], "word_sample": None}
    assert summarize(run("tag:none"), group_by="day", replied_by="username:none")["groups"] == []


@pytest.mark.parametrize(
    ("query", "previous"),
    [
        ("after:2026-03 before:2026-04", "after:2026-02-01 before:2026-03-01"),
        ("after:last quarter before:this quarter", "after:2025-10-01 before:2026-01-01"),
        ("after:2026-03-30 before:2026-04-06", "after:2026-03-23 before:2026-03-30"),
        ("-before:2026 -created_after:2027 order:likes", "-before:2025-01-01 -created_after:2026-01-01 order:likes"),
        ("after:6 hours ago", "after:2026-06-15T02:00:00+02:00 before:2026-06-15T08:00:00+02:00"),
        ("after:60 days ago", "after:2026-02-15T14:00:00+01:00 before:2026-04-16T14:00:00+02:00"),
        ("saved:new before:2026-06", "after:2026-04-01 -author_has:(before:2026-04-01) likes:0 before:2026-05-01"),
        ("saved:plain after:2026-05 before:2026-06", "saved:plain after:2026-04-01 before:2026-05-01"),
    ],
)
def test_the_period_before_moves_every_date(query, previous):
    MemberFactory(username="ann"), MemberFactory(username="bo")
    create_saved_filter(actor("ann"), "plain", "likes:0", shared=True)
    create_saved_filter(actor("ann"), "new", "after:2026-05 -author_has:(before:2026-05) saved:plain", shared=True)
    # Inside the shared filter, the name still means the shared one.
    create_saved_filter(actor("bo"), "plain", "likes:7")
    result = summarize(run(query, "bo", timezone="Europe/Paris"), compare="previous")
    assert result["previous"]["query"] == str(run(previous).query)
    assert result["previous"]["end"] == result["start"]


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("before:2026", {"compare": "previous"}, "needs a period"),
        ("after:2026 OR likes:1", {"compare": "previous"}, "needs a period"),
        ("author_has:(after:2026)", {"compare": "previous"}, "needs a period"),
        ("after:2027", {"compare": "previous"}, "does not end after it starts"),
        ("after:0002-01-01", {"compare": "previous"}, "not be on the calendar"),
        ("after:2000", {"group_by": "day"}, "more than 4,000 groups"),
        ("", {"group_by": "hour"}, "group_by"),
        ("", {"compare": "next"}, "compare"),
        ("", {"max_groups": 0}, "max_groups"),
        ("", {"replied_by": "grop:staff"}, "In the query for replies: There is no filter"),
        ("", {"replied_by": "likes:1 max_results:5"}, "has no meaning here"),
        ("", {"replied_by": " ".join(f"-likes:{n}" for n in range(199))}, "replies: A query may have at most 200"),
        ("categroy:x", {}, "There is no filter"),
    ],
)
def test_refusals(query, options, message):
    with pytest.raises((InvalidInput, InvalidFilter), match=message):
        summarize(run(query), **options)
    response = api_client("system").get("/api/posts/summary/", {"q": query, "now": "2026-06-15T12:00Z", **options})
    assert (response.status_code, message in response.json()["errors"][0]["message"]) == (400, True)


def test_the_command_exits_with_2_for_a_bad_query():
    for arguments in (["-categroy:x"], ["", "--compare", "previous"], ["", "--timezone", "Mars"], ["", "--now", "x"]):
        with pytest.raises(CommandError) as raised:
            output_of("summary", *arguments)
        assert raised.value.returncode == 2


def test_an_unknown_name_among_the_repliers_is_warned_of():
    (warning,) = summarize(run(""), replied_by="group:staff")["warnings"]
    assert warning["message"] == "In the query for replies: No group is called “staff”, so it matches nothing."


def test_solutions_are_unknown_without_a_plugin():
    post("2026-06-01")
    assert summarize(run(""))["totals"]["solved_share"] == 0
    with temporary_registration() as registry:
        registry.remove_filter("solved")
        result = summarize(run(""))
    assert (result["totals"]["solved_share"], "solved_topics" in result["queries"]) == (None, False)


def test_likes_cannot_overflow():
    post("2026-06-01", like_count=2**63 - 1), post("2026-06-01", like_count=2**63 - 1)
    assert summarize(run(""))["totals"]["likes"] == 2 * (2**31 - 1)


def test_rising_words_are_real_words_of_the_prose(monkeypatch):
    topic = TopicFactory(title="Chat")
    noise = "Because of https://example.org/wiki/page, @someone said `stacktrace` in 2026 about my_setting :smile:"
    for _ in range(4):
        post("2026-05-10", "Garden weather", topic=topic)
        post("2026-06-10", f"Batteries! Garden. {noise}\n\n> Quoted", topic=topic)
    post("2026-06-10", "A battery", topic=topic)
    post("2026-06-10", "Redundancies " * 3, topic=topic)
    for _ in range(3):
        post("2026-06-11", "Layoffs", topic=topic, whisper=True)

    def rising(name):
        return summarize(run("after:2026-06 before:2026-07", name), compare="previous")["rising"]

    assert [(each["name"], each["posts"]) for each in rising("anonymous")["words"]] == [("batteries", 5)]
    assert rising("anonymous")["word_sample"] is None
    assert "layoffs" in [each["name"] for each in rising("system")["words"]]
    monkeypatch.setattr(words, "SAMPLE_POSTS", 5)
    sampled = rising("anonymous")
    assert (sampled["word_sample"], sampled["words"][0]["posts"]) == ({"posts": 5, "previous_posts": 4}, 5)
