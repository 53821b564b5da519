import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from postsfilter import InvalidFilter, PostsFilter, parse, term
from tests import naive_model as naive
from tests.helpers import ACTORS, actor, ids, run
from tests.query.strategies import PIECES, RELATIONS, VALUES

pytestmark = pytest.mark.usefixtures("forum")


terms = st.sampled_from(sorted(VALUES)).flatmap(
    lambda key: st.tuples(st.just("term"), st.just(key), st.lists(st.sampled_from(VALUES[key]), min_size=1, max_size=3))
)
expressions = st.recursive(
    terms,
    lambda inner: (
        st.tuples(st.just("not"), inner)
        | st.tuples(st.just("related"), st.sampled_from(RELATIONS), inner)
        | st.tuples(st.sampled_from(["and", "or"]), st.lists(inner, min_size=2, max_size=3))
    ),
    max_leaves=12,
)


def as_text(expression):
    kind, *rest = expression
    if kind == "term":
        return f"{rest[0]}:{','.join(rest[1])}"
    if kind == "related":
        return f"{rest[0]}:({as_text(rest[1])})"
    if kind == "not":
        return f"NOT {as_text(rest[0])}"
    return "(" + f" {kind} ".join(map(as_text, rest[0])) + ")"


@given(expressions, st.sampled_from(ACTORS))
def test_nested_queries_agree_with_the_naive_model(expression, name):
    assert ids(as_text(expression), name) == naive.Model(name).latest(expression)


def random_term(rng):
    key = rng.choice(sorted(VALUES))
    return ("term", key, [rng.choice(VALUES[key])])


@pytest.mark.parametrize("seed", range(12))
def test_the_deepest_queries_agree_with_the_naive_model(seed):
    rng = random.Random(seed)
    expression = ("term", "topic_keywords", ["zebra"])
    for level in range(32):
        parts = [expression, random_term(rng), random_term(rng)][: rng.choice((2, 3))]
        rng.shuffle(parts)
        expression = ("or" if level % 2 else "and", parts)
        expression = ("not", expression) if rng.random() < 0.3 else expression
    name = rng.choice(ACTORS)
    expected = naive.Model(name).latest(expression)
    assert ids(as_text(expression), name, limit=1000) == expected
    assert run(as_text(expression), name, limit=1000).search().count() == len(expected)


@pytest.mark.parametrize("leaf", [("term", "solved", ["yes", "no"]), ("term", "topic_keywords", ["zebra"])])
def test_the_bushiest_query_runs(leaf):
    expression = leaf
    for level in range(7):
        expression = ("or" if level % 2 else "and", [expression, ("not", expression)])
    posts_filter = run(as_text(expression), "sam", limit=1000)
    assert posts_filter.search().count() == posts_filter.count() == len(naive.Model("sam").evaluate(expression))


PIECES += [f" {key}:" for key in (*VALUES, "order", "max_results", "saved", "post", "assigned_to", "updated_before")]
PIECES += ["bug", "support", "1", "0001", "9999-12-31T23:59-23:00", "likes", "\ud800", "٣", "²"]


@given(st.text() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_gives_a_result_or_invalid_filter(text):
    posts_filter = PostsFilter(text, actor("ada"))
    if posts_filter.errors:
        with pytest.raises(InvalidFilter):
            posts_filter.search()
        for error in posts_filter.errors:
            assert error.message.encode()
            assert 0 <= error.start < error.end <= len(text)
    else:
        assert posts_filter.count() == len(posts_filter.search())
        assert parse(str(posts_filter.query)) == posts_filter.query


odd_values = st.lists(st.sampled_from(PIECES) | st.text(), min_size=1, max_size=4).map("".join)
valid_terms = [(key, value) for key in VALUES for value in VALUES[key]]


def must_be_accepted(key, value):
    # An unknown name is only a warning, so these filters take any text that can be typed.
    is_name = key in ("username", "group", "category", "tag") and value.strip() and value.isprintable()
    return is_name or (key, value) in valid_terms


@given(st.tuples(st.sampled_from([*VALUES, "saved", "assigned_to"]), odd_values) | st.sampled_from(valid_terms))
@example(("likes", ">4"))
@example(("tag", "(a OR b"))
@example(("likes", "many"))
def test_any_value_gives_a_result_or_invalid_filter(key_and_value):
    posts_filter = PostsFilter(term(*key_and_value), actor("ada"))
    if posts_filter.errors:
        assert not must_be_accepted(*key_and_value), posts_filter.errors
        with pytest.raises(InvalidFilter):
            posts_filter.count()
    else:
        assert posts_filter.count() + PostsFilter(~posts_filter.query, actor("ada")).count() == run("", "ada").count()
