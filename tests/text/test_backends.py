"""What every text back end must do. The suite runs these on each database."""

import pytest
from django.db import connection

from postsfilter.models import Post
from postsfilter.testing.factories import PostFactory
from postsfilter.text import analyser, index, search
from postsfilter.text.backends import BACKENDS, postgresql
from postsfilter.text.backends.base import TABLE, BaseTextBackend

pytestmark = pytest.mark.django_db


def phrases(keyword):
    return tuple(analyser.read_phrases(keyword, "english"))


def test_a_back_end_with_a_method_missing_cannot_be_made():
    class Incomplete(BaseTextBackend):
        id_column = "id"

    with pytest.raises(TypeError, match="probe_sql"):
        Incomplete()


@pytest.mark.parametrize("keyword", ["dark modes", "dark mod*"])
def test_the_three_ways_to_search_agree(keyword):
    post = PostFactory(raw="A dark mode, please.")
    PostFactory(raw="The mode is dark.")
    term = phrases(keyword)
    for condition in (search.TextMatches(term), search.probe(term), search.candidates((term,))):
        assert list(Post.objects.filter(condition)) == [post]


def test_an_estimate_stops_at_its_limit():
    for text in ("red fox", "red foxes", "red hen"):
        PostFactory(raw=text)
    terms = (phrases("red"), phrases("fox"))
    assert [search.estimate(terms, limit) for limit in (1, 10)] == [1, 2]


def test_a_bulk_load_postpones_merging_and_then_restores_it():
    if connection.vendor != "sqlite":
        pytest.skip("Only FTS5 is tuned.")

    def automerge():
        return connection.cursor().execute(f"SELECT v FROM {TABLE}_config WHERE k = 'automerge'").fetchone()[0]

    with index.bulk_load():
        assert automerge() == 0
    assert automerge() == 4


@pytest.mark.parametrize(
    ("vendor", "row"), [("sqlite", (7, "a cat", "a cats")), ("postgresql", (7, "a:1 ~cat:2 =cats:2 "))]
)
def test_rows_keep_the_released_format(vendor, row):
    assert BACKENDS[vendor].build_rows(7, ["a", "cat"], ["a", "cats"]) == [row]


def test_a_guess_that_grows_with_the_table_is_not_trusted(monkeypatch):
    PostFactory(raw="A dark mode, please.")
    monkeypatch.setattr(postgresql, "_MIN_RELIABLE_ESTIMATE", 0)
    monkeypatch.setattr(postgresql, "estimate_rows", lambda *_: 10**9)
    assert [search.estimate((phrases(word),), 100) for word in ("dark", "quokka")] == [1, 0]
