import csv
import io
import json
import re

import pytest
from django.core.management import CommandError, call_command

from postsfilter.testing.factories import PostFactory, TopicFactory
from tests.helpers import ids

pytestmark = pytest.mark.usefixtures("forum")


def posts(*arguments):
    out = io.StringIO(newline="")
    call_command("posts", *arguments, "--now", "2026-06-15T12:00:00Z", stdout=out)
    return out.getvalue()


@pytest.mark.parametrize("query", ["", "-tag:bug", "-(tag:bug)", "-=category:support after:7 days ago"])
@pytest.mark.parametrize(
    ("form", "read"),
    [
        ("ids", str.split),
        ("json", lambda text: [post["id"] for post in json.loads(text)]),
        ("jsonl", lambda text: [json.loads(line)["id"] for line in text.splitlines()]),
        ("csv", lambda text: [row["id"] for row in csv.DictReader(io.StringIO(text))]),
    ],
)
def test_formats_give_every_match(query, form, read):
    assert list(map(int, read(posts("--as", "mod", query, "--format", form)))) == ids(query, "mod")


def test_only_the_table_has_a_default_limit():
    total = len(ids(""))
    assert posts("").endswith(f"20 of {total} posts. --limit shows more.\n")
    assert posts("", "--limit", "30").count("\n") == 30 + 3
    assert posts("", "--count") == f"{total}\n"


def test_an_error_has_a_caret_under_its_fragment():
    with pytest.raises(CommandError) as refusal:
        posts("tag:bug\ntag:日本語 -categroy:staff")
    assert str(refusal.value).splitlines() == [
        "There is no filter “categroy”. Did you mean category:?",
        "  tag:日本語 -categroy:staff",
        "             ^^^^^^^^^^^^^^^",
    ]


def test_a_title_cannot_steer_the_terminal():
    post = PostFactory(topic=TopicFactory(title="a\x1b[2J\nb"))
    assert posts(f"post:{post.pk}").splitlines()[1].endswith("a [2J b")


@pytest.mark.parametrize(
    ("flags", "rule", "outcome"),
    [([], "window", "a page of {}"), (["--count"], "sums", "a count of {}")],
)
def test_explain_shows_the_tree_the_plan_the_sql_and_the_time(flags, rule, outcome):
    query = "category:support (tag:bug OR -status:open)"
    tree, plan, sql, time = posts(query, "--explain", *flags).split("\n\n")
    assert tree.splitlines() == [
        "Tree",
        "  AND",
        "    category:support",
        "    OR",
        "      tag:bug",
        "      NOT",
        "        status:open",
        "  order:latest",
    ]
    assert plan.startswith(f"Plan\n  {rule}: ")
    assert re.search(r"^  [0-9.]+ ms  SELECT .*postsfilter_topictag", sql, re.MULTILINE)
    assert re.match(rf"Time\n  [0-9.]+ ms for {outcome.format(len(ids(query)))}, on ", time)
