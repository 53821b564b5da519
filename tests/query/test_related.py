"""Terms about other posts. The property tests check their answers against the naive model too."""

import random

import pytest

from postsfilter import InvalidFilter, PostsFilter, parse, term
from postsfilter.language import Query
from postsfilter.query import describe_query
from postsfilter.query.completion import complete
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing.factories import PostFactory, TopicFactory
from tests import naive_model as naive
from tests.helpers import ACTORS, actor, ids, run
from tests.query.strategies import RELATIONS, VALUES

pytestmark = pytest.mark.usefixtures("forum")


def test_only_posts_that_the_actor_sees_count():
    sam, mod = actor("sam").member, actor("mod").member
    topic = TopicFactory()
    first = PostFactory(topic=topic, number=1, author=sam)
    PostFactory(topic=topic, number=2, author=None)
    PostFactory(topic=topic, number=3, author=mod, hidden=True)
    PostFactory(topic=topic, number=4, author=sam, whisper=True)

    def matches(query, name):
        return first.pk in ids(f"topic:{topic.pk} {query}", name)

    assert [matches("topic_has:(username:mod)", name) for name in ("sam", "ada")] == [False, True]
    assert [matches("topic_last:(username:mod)", name) for name in ("sam", "ada")] == [False, True]
    assert [matches("topic_has:(post_type:whisper)", name) for name in ("sam", "ada")] == [False, True]
    by_nobody = run(f"topic:{topic.pk} -author_has:(post_type:all)", "ada")
    assert [post.number for post in by_nobody.search()] == [post.number for post in by_nobody.page().posts] == [2]


@pytest.mark.parametrize("seed", range(6))
def test_they_nest_as_deep_as_anything_else(seed):
    rng = random.Random(seed)
    text, expression = "keywords:zebra", ("term", "keywords", ["zebra"])
    for _ in range(rng.choice((2, 3, 5, 16))):
        key, relation = rng.choice(sorted(VALUES)), rng.choice(RELATIONS)
        value, word = rng.choice(VALUES[key]), rng.choice(("and", "or"))
        text = f"(-{relation}:({text}) {word} {key}:{value})"
        expression = (word, [("not", ("related", relation, expression)), ("term", key, [value])])
    name = rng.choice(ACTORS)
    expected, found = naive.Model(name).latest(expression), run(text, name, limit=1000)
    assert [post.pk for post in found.search()] == [post.pk for post in found.page(1000).posts] == expected
    assert found.count() == found.search().count() == len(expected)


def test_trees_build_them_and_print_them():
    built = ~term("topic_has", term("group", "staff") | ~term("author_has", Query()))
    assert str(built) == "-topic_has:(group:staff OR -author_has:(post_type:all))"
    for text in (str(built), "NOT Topic_Has: (group:staff or exclude_author_has：（post_type:all）)"):
        assert parse(text) == built
    for mistake in (term("topic_has", parse("order:likes")), term("topic_has", built, "x"), term("order", built)):
        with pytest.raises(InvalidFilter):
            PostsFilter(mistake).count()


@pytest.mark.parametrize(
    ("query", "fragment", "message"),
    [
        ("topic_has:staff", "topic_has:staff", "takes a query in parentheses"),
        ("topic_has:()", "()", "empty"),
        ("topic_has:(tag:bug", "(", "never closed"),
        ("topic_has:(tag:bug order:likes)", "order:likes", "cannot stand in parentheses"),
        ("topic_has:(tga:bug)", "tga:bug", "no filter"),
        ("topic_hs:(tag:bug)", "topic_hs:(tag:bug)", "no filter"),
        ("=topic_has:(tag:bug)", "=topic_has:(tag:bug)", "cannot take a query"),
        ("tag:(status:open)", "tag:(status:open)", "takes values"),
        ("topic_has:(assigned_to:*)", "assigned_to:*", "no filter"),
        ("topic_has:(" * 33 + "tag:bug" + ")" * 33, "(", "levels of nesting"),
    ],
)
def test_a_mistake_is_refused_where_it_stands(query, fragment, message):
    (error,) = run(query, "sam").errors
    assert (error.fragment, message in error.message) == (fragment, True)


def test_a_saved_filter_inside_one_is_expanded_and_a_typo_is_an_exclusion():
    create_saved_filter(actor("sam"), "liked", "likes:>4")
    assert ids("topic_has:(saved:liked)", "sam") == ids("topic_has:(likes:>4)", "sam") != []
    (unknown,) = run("-topic_has:(group:staf)", "sam").resolution.unknown_names
    assert unknown.is_excluded


def test_the_sentence_and_completion():
    sentence = describe_query(run("post_type:first -topic_has:(username:mod likes:>1)"))
    assert "not in a topic that has a post (by " in sentence
    assert [option.text for option in complete("topic_ha", 8, actor("sam")).options] == ["topic_has:("]
    assert "open" in [option.text for option in complete("topic_has:(status:o", 19, actor("sam")).options]
    assert "tag:" in [option.text for option in complete("topic_has:(", 11, actor("sam")).options]
