"""The figures of a real site equal those worked out from its XML, without the importer."""

from collections import Counter
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from postsfilter import summarize
from postsfilter.sources.importing import import_forum
from tests.helpers import real_dump, run
from tests.results.summary.naive_figures import naive_figures, written

pytestmark = [pytest.mark.django_db, pytest.mark.full]


def rows(path):
    return [row.attrib for row in ElementTree.parse(path).getroot()]


def test_cardano():
    dump = real_dump("cardano")
    import_forum(dump)
    likes = Counter(vote["PostId"] for vote in rows(dump / "Votes.xml") if vote["VoteTypeId"] == "2")
    posts = [
        {
            "id": row["Id"],
            "topic": row.get("ParentId", row["Id"]),
            "number": int(row["PostTypeId"]),
            "author": row.get("OwnerUserId") or row.get("OwnerDisplayName"),
            "created_at": row["CreationDate"] + "Z",
            "like_count": likes[row["Id"]],
            "tags": row.get("Tags", "").replace("<", "|").replace(">", "|").split("|"),
            "accepted": row.get("AcceptedAnswerId"),
        }
        for row in rows(dump / "Posts.xml")
        if row["PostTypeId"] in ("1", "2")
    ]
    tags = {post["id"]: post["tags"] for post in posts}

    def check(found, matches, since):
        expected = naive_figures(matches, posts, {post["accepted"] for post in posts}, since)
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)

    by_month = summarize(run(""), group_by="month")
    check(by_month["totals"], posts, None)
    assert (by_month["totals"]["posts"], len(by_month["groups"])) == (2538, 9)
    for group in by_month["groups"]:
        matches = [post for post in posts if post["created_at"][:7] == group["name"][:7]]
        check(group, matches, datetime.fromisoformat(group["start"]))
    october = datetime(2021, 10, 1, tzinfo=UTC)
    by_tag = summarize(run("after:2021-10"), group_by="tag")["groups"]
    assert len(by_tag) == 50
    for group in by_tag:
        check(
            group,
            [each for each in posts if written(each) >= october and group["name"] in tags[each["topic"]]],
            october,
        )
