import csv
import json

import pytest

from tests import naive_model as naive
from tests.helpers import ids, output_of

pytestmark = pytest.mark.usefixtures("forum")


def test_every_format_lists_the_same_topics():
    def topics(*flags):
        return output_of("topics", "-tag:bug", "--as", "sam", *flags)

    expected = list(dict.fromkeys(naive.POSTS[post_id]["topic"] for post_id in ids("-tag:bug", "sam")))
    assert list(map(int, topics("--format", "ids").split())) == expected
    assert [topic["id"] for topic in json.loads(topics("--format", "json", "--limit", "3"))] == expected[:3]
    assert [int(row["id"]) for row in csv.DictReader(topics("--format", "csv").splitlines())] == expected
    assert topics("--count") == f"{len(expected)}\n"
    assert [line.split()[0] for line in topics("--limit", "2").splitlines() if line] == [
        "ID",
        *map(str, expected[:2]),
        "2",
    ]
    assert f"for a page of {len(expected)}," in topics("--explain")
