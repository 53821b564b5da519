"""Every figure equals a naive computation, and every query that a summary gives matches the posts that it counted."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from postsfilter import summarize
from tests import naive_model
from tests.helpers import api_client, imported_for_module, output_of, run, write_jsonl
from tests.results.summary.naive_figures import naive_figures, written

RECORDS, TABLES = naive_model.enriched()
# Many of the forum's posts share a time, so their waits would all be alike. A few replies move before their question.
_random = random.Random(3)
for _post in TABLES.post.values():
    _moved = written(_post) + timedelta(microseconds=_random.randrange(-(10**9), 10**10))
    _post["created_at"] = _post["updated_at"] = _moved.isoformat()

MAY, JUNE, JULY = (datetime(2026, month, 1, tzinfo=UTC) for month in (5, 6, 7))
NAMES = ["kim", "ada", *(pytest.param(name, marks=pytest.mark.full) for name in ("anonymous", "lee", "mod"))]


@pytest.fixture(scope="module")
def _enriched(django_db_setup, django_db_blocker, tmp_path_factory):
    with imported_for_module(write_jsonl(tmp_path_factory.mktemp("forum") / "forum.jsonl", RECORDS), django_db_blocker):
        yield


@pytest.fixture(autouse=True)
def forum(_enriched, db):
    pass


def assert_figures(found, matches, reader, since=None, **options):
    expected = naive_figures(matches, reader.visible, naive_model.SOLUTIONS, since, **options)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def between(posts, start, end):
    return [post for post in posts if start <= written(post) < end]


def keys_of(post, kind, reader):
    topic = TABLES.topic[post["topic"]]
    if kind == "tag":
        return {tag for tag in topic.get("tags", ()) if reader._reads(TABLES.tag[tag])}
    return {post.get("author") if kind == "author" else topic.get("category")} - {None}


@pytest.mark.parametrize("name", NAMES)
def test_periods(name):
    reader = naive_model.Reader(name, TABLES)
    liked = [post for post in reader.visible if post["like_count"]]
    for query, matches in (("", reader.visible), ("likes:>0", liked)):
        result = summarize(run(query, name), group_by="month")
        assert_figures(result["totals"], matches, reader)
        assert sum(group["posts"] for group in result["groups"]) == len(matches) > 0
        assert any(group["posts"] == 0 for group in result["groups"])
        for group in result["groups"]:
            start, end = (datetime.fromisoformat(group[side]) for side in ("start", "end"))
            assert_figures(group, between(matches, start, end), reader, start)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ["category", "tag", "author"])
def test_named_groups_and_the_period_before(name, kind):
    reader = naive_model.Reader(name, TABLES)
    result = summarize(run("after:2026-06 before:2026-07", name), group_by=kind, compare="previous", rising=False)
    counts = Counter(key for post in between(reader.visible, JUNE, JULY) for key in keys_of(post, kind, reader))
    for figures, start, end in ((result, JUNE, JULY), (result["previous"], MAY, JUNE)):
        matches = between(reader.visible, start, end)
        assert_figures(figures["totals"], matches, reader, start)
        assert [group["id"] for group in figures["groups"]] == sorted(counts, key=lambda key: (-counts[key], key))
        for group in figures["groups"]:
            own = [post for post in matches if group["id"] in keys_of(post, kind, reader)]
            assert_figures(group, own, reader, start)
    few = summarize(run("after:2026-06 before:2026-07", name), group_by=kind, max_groups=2)
    assert (few["groups"], few["groups_omitted"]) == (result["groups"][:2], len(counts) - 2)


@pytest.mark.parametrize("name", NAMES)
def test_replies_by_a_second_query(name):
    reader = naive_model.Reader(name, TABLES)
    totals = summarize(run("", name), replied_by="username:sam OR username:kim")["totals"]
    assert_figures(totals, reader.visible, reader, may_answer=lambda post: post.get("author") in (3, 4))
    assert 0 < totals["answered_topics"] < summarize(run("", name))["totals"]["answered_topics"]


def test_a_limit_takes_the_first_matches_but_not_only_their_replies():
    reader = naive_model.Reader("sam", TABLES)
    result = summarize(run("post_type:first order:oldest max_results:7", "sam"))
    oldest = sorted((post for post in reader.visible if post["number"] == 1), key=written)[:7]
    assert_figures(result["totals"], oldest, reader)
    assert result["totals"]["answered_topics"] > 0


@pytest.mark.parametrize("name", ["anonymous", "ada"])
def test_rising_tags_and_topics(name):
    reader = naive_model.Reader(name, TABLES)
    rising = summarize(run("after:2026-06 before:2026-07", name), compare="previous")["rising"]
    for kind, keys in (("tags", lambda post: keys_of(post, "tag", reader)), ("topics", lambda post: [post["topic"]])):
        now, before = (
            Counter(key for post in between(reader.visible, *ends) for key in keys(post))
            for ends in ((JUNE, JULY), (MAY, JUNE))
        )
        risen = [key for key in now if now[key] > max(before[key], 1)]
        risen.sort(key=lambda key: (-(now[key] - before[key]) / (now[key] + before[key]) ** 0.5, key))
        found = [(each["id"], each["posts"], each["previous_posts"]) for each in rising[kind]]
        assert found == [(key, now[key], before[key]) for key in risen[:10]] != []


@pytest.mark.parametrize(
    ("name", "query", "group_by"),
    [
        ("kim", "after:2026-05-20 before:2026-06-20 (tag:bug OR likes:0)", "quarter"),
        ("mod", "after:2026-06 category:support max_results:15 order:likes", "category"),
    ],
)
def test_each_query_matches_what_its_figure_counts(name, query, group_by):
    options = {"group_by": group_by, "compare": "previous", "replied_by": "-username:sam", "group_queries": True}
    result = summarize(run(query, name), **options)
    pairs = [(each["query"], each["posts"]) for kind in ("tags", "topics", "words") for each in result["rising"][kind]]
    for period in (result, result["previous"]):
        pairs += [(text, period["totals"][figure]) for figure, text in period["queries"].items()]
        pairs += [(text, group[figure]) for group in period["groups"] for figure, text in group["queries"].items()]
    assert [(text, run(text, name).search().count()) for text, _ in pairs] == pairs
    assert sum(count > 0 for _, count in pairs) > 20


def test_the_api_and_the_command_give_what_python_does():
    now = "2026-06-15T12:00:00Z"
    options = {"group_by": "week", "compare": "previous", "replied_by": "-username:sam"}
    expected = summarize(run("after:14 days ago", "kim", timezone="Asia/Tokyo"), **options)
    parameters = {"after": "14 days ago", "now": now, "timezone": "Asia/Tokyo", **options}
    assert api_client("kim").get("/api/posts/summary/", parameters).json() == expected
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = ["summary", "after:14 days ago", "--as", "kim", "--now", now, "--timezone", "Asia/Tokyo", *flags]
    assert json.loads(output_of(*command, "--format", "json")) == expected
    table = [line.split() for line in output_of(*command).splitlines()]
    assert table[1][:3] == ["Posts", str(expected["totals"]["posts"]), str(expected["previous"]["totals"]["posts"])]
    assert [expected["groups"][0]["name"], str(expected["groups"][0]["posts"])] in [row[:2] for row in table]
