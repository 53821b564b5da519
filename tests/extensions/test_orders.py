"""An order that a plugin adds pages as `search()` lists, and is offered wherever the built-in ones are."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models import F

from postsfilter import PostsFilter
from postsfilter.models import Post
from postsfilter.plugins import Order
from postsfilter.query import describe_query
from postsfilter.query.completion import suggest_values
from postsfilter.testing import temporary_registration
from postsfilter_solved.models import Solution
from postsfilter_workflows.nodes.post_list import ListOperation
from tests.helpers import NOW, actor, browser_client, ids, run

pytestmark = pytest.mark.usefixtures("forum")

ACCEPTED = Order("accepted", "accepted answers first", ["solution__id", "id"], True, {"solution__id": 0})


@pytest.fixture
def registry():
    with temporary_registration() as registry:
        yield registry


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    ("keys", "defaults", "sort_key"),
    [
        (["score"], {}, lambda post: post.score),
        (["whisper", "topic__reply_count"], {}, lambda post: (post.whisper, post.topic.reply_count)),
        (["reply_to"], {"reply_to": 2}, lambda post: post.reply_to or 2),
        (["author_id"], {"author_id": -1}, lambda post: post.author_id or -1),
        (["solution__id"], {"solution__id": 0}, lambda post: post.solution.pk if hasattr(post, "solution") else 0),
        (
            ["solution__post__created_at"],
            {"solution__post__created_at": NOW},
            lambda post: post.created_at if hasattr(post, "solution") else NOW,
        ),
    ],
)
def test_pages_have_no_repeat_and_no_gap(registry, keys, defaults, sort_key, descending):
    Post.objects.update(score=F("like_count") / 3.0)
    registry.add_order(Order("custom", "in a custom order", [*keys, "id"], descending, defaults))
    for query, name, options in [
        ("", "ada", {}),
        ("-tag:bug OR keywords:zebra", "sam", {}),
        ("solved:yes", "anonymous", {"offset": 2, "limit": 9}),
    ]:
        matches = run(query, name).search().select_related("topic", "solution")
        ordered = sorted(matches, key=lambda post: (sort_key(post), post.pk), reverse=descending)
        expected = [post.pk for post in ordered][options.get("offset") :][: options.get("limit")]
        posts_filter = run(f"{query} order:custom", name, **options)
        assert [post.pk for post in posts_filter.search()] == expected != []
        assert [post.pk for page in posts_filter.pages(4) for post in page] == expected
        assert [step.rule for step in posts_filter.plan] == ["plain"]
        assert posts_filter.count() == len(expected)


def test_a_cursor_holds_the_value_by_which_the_post_was_sorted(registry):
    registry.add_order(ACCEPTED)
    expected = ids("order:accepted", "ada")

    def unaccept_afterwards(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if "COALESCE" in sql:
            with connection.cursor() as cursor:
                cursor.execute(f"DELETE FROM {Solution._meta.db_table} WHERE post_id = %s", [expected[0]])
        return result

    with connection.execute_wrapper(unaccept_afterwards):
        first = run("order:accepted", "ada").page(1)
    assert [post.pk for post in run("order:accepted", "ada").page(1, first.next_cursor).posts] == [expected[1]]


def test_it_is_offered_until_it_is_removed():
    def offered():
        options = next(option for option in PostsFilter.option_info() if option["key"] == "order")
        return [
            "accepted" in options["choices"],
            "accepted" in suggest_values("order", "acc", actor("sam")),
            "accepted" in ListOperation.model_json_schema()["properties"]["order"]["options"],
            '<option value="accepted"' in browser_client("sam").get("/").text,
            not run("order:accepted").errors,
        ]

    with temporary_registration() as registry:
        registry.add_order(ACCEPTED)
        assert offered() == [True] * 5
        assert describe_query(run("order:accepted")) == "All posts; accepted answers first."
        assert ListOperation(order="accepted").queries()["order"] == run("order:accepted").query
    assert offered() == [False] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "likes"}, "already registered"),
        ({"name": "Two words"}, "cannot name an order"),
        ({"keys": "id"}, "must be a list"),
        ({"keys": ["score"] * 6 + ["id"]}, "at most 6"),
        ({"keys": []}, "must be 'id'"),
        ({"keys": ["id", "score"]}, "must be 'id'"),
        ({"keys": ["-score", "id"]}, "leave out the minus"),
        ({"keys": ["scor", "id"]}, "no field named 'scor'"),
        ({"keys": ["created_at__year", "id"]}, "not a relation"),
        ({"keys": ["topic__tags__id", "id"]}, "several rows in 'tags'"),
        ({"keys": ["topic__posts__score", "id"]}, "several rows in 'posts'"),
        ({"keys": ["topic__title", "id"]}, "not an integer"),
        ({"keys": ["topic", "id"]}, "not an integer"),
        ({"keys": ["topic__last_activity_at", "id"]}, "can give away whispers"),
        ({"keys": ["reply_to", "id"]}, "`defaults` must give the int"),
        ({"keys": ["solution__id", "id"]}, "`defaults` must give the int"),
        ({"keys": ["reply_to", "id"], "defaults": {"reply_to": NOW}}, "`defaults` must give the int"),
    ],
)
def test_an_order_that_cannot_be_paged_is_refused(registry, arguments, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        registry.add_order(Order(**{"name": "custom", "label": "in a custom order", "keys": ["id"], **arguments}))
    assert "custom" not in registry.orders
