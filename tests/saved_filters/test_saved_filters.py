import pytest

from postsfilter import InvalidFilter, InvalidInput, NotAllowed, NotFound
from postsfilter.models import SavedFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from tests.helpers import actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


def save(name, query, owner="sam", shared=False):
    return create_saved_filter(actor(owner), name, query, shared=shared)


def test_it_acts_as_if_in_parentheses_without_its_directives():
    save("Hot Topics", "tag:bug OR tag:urgent order:oldest max_results:1")
    save("all", "")
    assert ids('status:open saved:"hot topics"', "sam") == ids("status:open (tag:bug OR tag:urgent)", "sam")
    assert ids('-saved:"hot topics"', "sam") == ids("-tag:bug,urgent", "sam")
    assert ids('saved:all,"hot topics"', "sam") == ids("", "sam")
    assert ids("-saved:all", "sam") == []


def test_a_private_one_is_unknown_to_others():
    before = run("saved:triage saved:triag", "ada").errors
    saved = save("triage", "tag:bug")
    assert run("saved:triage saved:triag", "ada").errors == before != []
    with pytest.raises(NotFound):
        delete_saved_filter(actor("kim"), saved.pk)


def test_a_shared_one_runs_as_the_asker_whose_own_comes_first():
    saved = save("triage", "category:staff OR tag:bug", "ada", shared=True)
    assert ids("saved:triage") == ids("tag:bug")
    assert run("saved:triage").warnings[0].fragment == "saved:triage"
    save("triage", "tag:urgent")
    assert ids("saved:triage", "sam") == ids("tag:urgent", "sam")
    with pytest.raises(NotAllowed):
        change_saved_filter(actor("sam"), saved.pk, query="")


def test_a_shared_one_builds_only_on_shared_ones():
    save("noise", "tag:bug", "kim", shared=True)
    clean = save("clean", "-saved:noise", "kim", shared=True)
    save("noise", "likes:>99")
    assert ids("saved:clean", "sam") == ids("-tag:bug", "sam")
    save("private", "tag:bug")
    with pytest.raises(InvalidFilter, match="No shared filter"):
        save("outer", "saved:private", shared=True)
    assert not change_saved_filter(actor("ada"), clean.pk, shared=False).shared


def test_a_filter_that_the_asker_may_not_use_is_an_error_in_place():
    save("mine", "assigned_to:@me", "mod", shared=True)
    assert run("tag:bug -saved:mine", "sam").invalid_filters == ["-saved:mine"]


def test_bad_queries_repeated_names_and_cycles_are_not_stored():
    first = save("a", "tag:bug", shared=True)
    save("b", "saved:a", shared=True)
    with pytest.raises(InvalidFilter):
        save("c", "nosuch:x")
    with pytest.raises(InvalidInput, match="already"):
        save("A", "tag:bug", "kim", shared=True)
    with pytest.raises(InvalidFilter, match="a → b → a"):
        change_saved_filter(actor("sam"), first.pk, query="saved:b")
    with pytest.raises(NotAllowed):
        save("c", "tag:bug", "anonymous")
    assert dict(SavedFilter.objects.values_list("name", "query")) == {"a": "tag:bug", "b": "saved:a"}


@pytest.mark.parametrize(
    ("stored", "query", "message"),
    [
        ("tag:bug " * 100, "saved:big saved:big", "200 terms"),
        ("topic:" + ",".join("1" * 600), "saved:big saved:big", "1,000 values"),
        ("tag:" + "x" * 6000, "saved:big saved:big", "10,000 characters"),
        ("(" * 20 + "tag:bug" + ")" * 20, "(" * 12 + "saved:big" + ")" * 12, "32 levels"),
    ],
    ids=range(4),
)
def test_limits_count_what_is_expanded(stored, query, message):
    save("big", stored)
    (error,) = run(query, "sam").errors
    assert message in error.message
