from datetime import date

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from postsfilter import InvalidFilter, Query, all_of, any_of, parse, term

pytestmark = pytest.mark.no_database


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("", ""),
        ("order:likes", "order:likes"),
        ("TAG:Bug and\n\tstatus:open", "tag:Bug status:open"),
        ("a:1 b:2 or c:3", "a:1 b:2 OR c:3"),
        ("a:1 (b:2 OR c:3)", "a:1 (b:2 OR c:3)"),
        ("NOT a:1 b:2", "-a:1 b:2"),
        ("not(a:1 b:2)", "-(a:1 b:2)"),
        ("NOT " * 2001 + "a:1", "-a:1"),
        ("-exclude_tag:x", "tag:x"),
        ("((a:1) (b:2 c:3))", "a:1 b:2 c:3"),
        ("tags: a, b,c", "tags:a,b,c"),
        ("tag:or,and tag:not", "tag:or,and tag:not"),
        ("tag: order", "tag:order"),
        ("=-category:a,b", "-category:=a,=b"),
        ('category:="a b",c', 'category:="a b",c'),
        ('category:"=a"', 'category:"=a"'),
        ("a:'x (y), OR' b:“z z”", 'a:"x (y), OR" b:"z z"'),
        (r'a:"say \"hi\" \\"', r'a:"say \"hi\" \\"'),
        ("a:don't b:5\"", "a:don't b:5\""),
        ("after: 7  Days ago b:1", 'after:"7  Days ago" b:1'),
        ("after: 2026-06-12T14:00:00+02:00", "after:2026-06-12T14:00:00+02:00"),
        ("order:likes a:1 OR b:2 max_results:3", "a:1 OR b:2 order:likes max_results:3"),
    ],
    ids=lambda text: text[:40],
)
def test_canonical_text(typed, canonical):
    assert str(parse(typed)) == canonical


@pytest.mark.parametrize(
    ("typed", "fragment", "message"),
    [
        ("a:1 OR", "OR", "needs a term after"),
        ("or a:1", "or", "needs a term before"),
        ("a:1 AND OR b:2", "AND", "needs a term after"),
        ("(a:1 NOT)", "NOT", "needs a term after"),
        ("word (a:1", "(", "never closed"),
        ("word a:1)", ")", "closes nothing"),
        ("a:1 ( )", "( )", "empty"),
        ("word a:'x y", "'x y", "never closed"),
        ('a:"x"y', 'a:"x"y', "touches a closing quote"),
        ("a:1,", "a:1,", "comma"),
        ("a:1,,2", "a:1,,2", "comma"),
        ("a:1, OR b:2", "a:1,", "comma"),
        ("a: -b:2", "a:", "needs a value"),
        ("a:=", "a:=", "needs a value"),
        ("NOT order:likes", "order:likes", "negated"),
        ("exclude_order:likes", "exclude_order:likes", "negated"),
        ("a:1 (max_results:3)", "max_results:3", "parentheses"),
        ("a:1 OR order:likes", "order:likes", "side of OR"),
        ("a:\0", "\0", "NUL"),
        ("a:" + "x" * 9999, "x", "10,000 characters"),
        ("a:1 " * 201, "a:", "200 terms"),
        ("(" * 5000, "(", "32 levels"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_mistakes(typed, fragment, message):
    (problem,) = parse(typed).problems
    assert problem.fragment == fragment == typed[problem.start : problem.end]
    assert message in problem.message


@pytest.mark.parametrize(
    ("typed", "suggestion"),
    [
        ("crash", "keywords:crash"),
        ("-crash", "-keywords:crash"),
        ('"dark mode"', 'keywords:"dark mode"'),
        ("&&", None),
    ],
)
def test_a_bare_word_suggests_keywords(typed, suggestion):
    assert parse(typed).problems[0].suggestion == suggestion


def test_an_or_cannot_escape_a_combination():
    assert str(parse("a:1 OR b:2") & term("c", 3)) == "(a:1 OR b:2) c:3"


def test_a_value_is_never_syntax():
    assert str(term("tag", "x) OR (tag:y", date(2026, 5, 3))) == 'tag:"x) OR (tag:y",2026-05-03'


@pytest.mark.parametrize("bad", [parse("(a:1"), parse("word"), term("tag"), term("tag", " "), term("a:1 OR b", 1)])
def test_a_mistake_survives_combination_and_cannot_be_printed(bad):
    with pytest.raises(InvalidFilter):
        str(~(term("a", 1) | bad) & Query())


def test_empty_combinations():
    assert all_of([]) == Query()
    assert str(any_of([])) == str(~Query()) == "-post_type:all"


storable_text = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("\"'“”\\=,() ")
)
leaves = st.builds(
    lambda key, values, exact: term(key, *values, exact=exact),
    st.sampled_from(["tag", "Category", "exclude_tag", "or", "not", "order", "max_results", "é"]),
    st.lists(
        storable_text.filter(str.strip) | st.sampled_from(["or", "7 days ago", "7", "a:"]),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
queries = st.recursive(
    leaves | st.just(Query()),
    lambda inner: (
        inner.map(lambda query: ~query)
        | st.lists(inner, max_size=3).map(all_of)
        | st.lists(inner, max_size=3).map(any_of)
    ),
    max_leaves=15,
)


@given(queries)
def test_print_then_parse_gives_the_same_tree(query):
    assume(not query.problems)
    assert parse(str(query)) == query
