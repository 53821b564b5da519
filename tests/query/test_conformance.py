"""Every conformance case, from the archive, from the Discourse backup, and from our own export."""

import pytest

from postsfilter import InvalidFilter
from postsfilter.sources.export import export_forum
from tests.helpers import CASES, CONFORMANCE, imported_for_module, run


@pytest.fixture(scope="module", params=["forum.jsonl", "discourse-backup.sql.gz", "export"])
def source(request, django_db_setup, django_db_blocker, tmp_path_factory):
    path = CONFORMANCE / request.param
    if request.param == "export":
        path = tmp_path_factory.mktemp("export") / "forum.jsonl.gz"
        with imported_for_module(CONFORMANCE / "forum.jsonl", django_db_blocker):
            export_forum(path)
    with imported_for_module(path, django_db_blocker):
        yield request.param


def _paged(found, size):
    return [post.pk for page in found.pages(size) for post in page]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case["query"][:60]))
def test_case(source, db, case):
    if source.startswith("discourse") and "close_reason:" in case["query"]:
        # Discourse has no close reasons, so every topic falls on the other side.
        assert run("close_reason:completed,not_planned,duplicate,reopened", "ada").count() == 0
        return
    for name, expected in case.get("ids", {}).items():
        found = run(case["query"], name)
        assert [post.pk for post in found.search()] == expected, name
        if source == "forum.jsonl":
            assert found.count() == len(expected), name
            assert _paged(found, max(len(expected) // 3, 1)) == expected, name
    for name in case.get("invalid_for", ()):
        found = run(case["query"], name)
        assert found.invalid_filters == case.get("fragments", found.invalid_filters)
        for read in (found.search, found.count, found.page):
            with pytest.raises(InvalidFilter):
                read()
