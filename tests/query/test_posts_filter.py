import json
from datetime import timedelta

import pytest
from django.db.models import Count

from postsfilter import Guardian, InvalidFilter, PostsFilter, all_of, any_of, parse, posting, term
from postsfilter.extensions.orders import ORDERS
from postsfilter.models import Post
from postsfilter.results.stats import compute_stats
from postsfilter.testing.factories import CategoryFactory, PostFactory, TagFactory, TopicFactory
from tests.helpers import NOW, actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


def test_both_constructors_agree_and_default_to_anonymous():
    expected = ids("tag:bug")
    assert [post.pk for post in PostsFilter("tag:bug").search()] == expected
    by_string = PostsFilter(guardian=Guardian(), scope=Post.objects.all())
    assert [post.pk for post in by_string.filter_from_query_string("tag:bug")] == expected
    with pytest.raises(InvalidFilter):
        by_string.filter_from_query_string("nosuch:x")
    assert by_string.invalid_filters == ["nosuch:x"]


@pytest.mark.parametrize(
    "scope",
    [
        lambda: Post.objects.filter(pk__in=ids("tag:bug,urgent", "ada")).only("id"),
        lambda: Post.objects.filter(pk__in=ids("tag:bug,urgent", "ada")).distinct(),
        lambda: Post.objects.filter(topic__tags__name__in=["bug", "urgent"]),
        lambda: Post.objects.filter(topic__tags__name="bug").union(Post.objects.filter(topic__tags__name="urgent")),
        lambda: Post.objects.filter(pk__in=ids("tag:bug,urgent", "ada")).order_by("id")[:1000],
        lambda: Post.objects.filter(pk__in=ids("tag:bug,urgent", "ada")).order_by("id").reverse(),
    ],
)
def test_a_scope_only_narrows(scope):
    assert ids("", scope=scope()) == ids("tag:bug,urgent")
    assert compute_stats(run("", scope=scope())).count == len(ids("tag:bug,urgent"))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("limit", "offset"), [(None, None), (7, 3), (None, 11), (8, 0), (0, 2), (5, 10_000)])
def test_limit_offset_count_and_pages_agree(order, limit, offset):
    expected = ids(f"order:{order}", "ada")[offset:][:limit]
    posts_filter = run(f"order:{order}", "ada", limit=limit, offset=offset)
    assert [post.pk for post in posts_filter.search()] == expected
    assert [post.pk for page in posts_filter.pages(4) for post in page] == expected
    assert posts_filter.count() == len(expected)


def test_the_smallest_limit_wins_and_the_result_stays_composable():
    assert len(ids("max_results:9", limit=4)) == len(ids("max_results:4", limit=9)) == 4
    limited = run("max_results:5").search()
    assert limited.filter(number=1).count() == len(set(ids("max_results:5")) & set(ids("post_type:first")))
    assert sum(row["n"] for row in limited.order_by().values("topic_id").annotate(n=Count("id"))) == 5


def test_later_pages_keep_the_first_pages_clock_and_ignore_new_posts():
    expected = ids("after:7 days ago")
    first = run("after:7 days ago").page(3)
    posting.create_topic(actor("sam"), "New", "Written between two pages")
    rest = run("after:7 days ago", now=NOW + timedelta(days=30)).page(1000, first.next_cursor)
    assert [post.pk for post in first.posts + rest.posts] == expected
    assert rest.next_cursor is None


def test_a_cursor_fits_only_its_query():
    cursor = run("tag:bug").page(1).next_cursor
    for query, bad_cursor in [("tag:bug order:likes", cursor), ("tag:bug", cursor[1:]), ("tag:bug", "\0é")]:
        with pytest.raises(InvalidFilter, match="cursor"):
            run(query).page(1, bad_cursor)


@pytest.mark.parametrize(
    "arguments",
    [
        {"limit": -1},
        {"limit": "5"},
        {"offset": 2**63},
        {"now": "2026"},
        {"timezone": "Mars/Base"},
        {"timezone": "../x"},
    ],
)
def test_a_bad_argument_is_an_error_not_an_exception(arguments):
    posts_filter = run("", **arguments)
    assert posts_filter.invalid_filters == list(arguments)
    with pytest.raises(InvalidFilter):
        posts_filter.count()


def test_dates_are_read_in_the_filters_zone_else_the_sites(settings):
    post = PostFactory(created_at=NOW.replace(hour=2))
    assert post.pk in ids("after:today")
    assert post.pk not in ids("after:today", timezone="America/New_York")
    settings.POSTSFILTER_TIME_ZONE = "America/New_York"
    assert post.pk not in ids("after:today")


def test_all_bad_terms_are_reported_at_once_in_place():
    text = "-categroy:staff crash status:clsoed likes:5..2 tag:bug after:yesterdy order:like"
    errors = run(text).errors
    assert [error.suggestion for error in errors] == [
        *("category:", "keywords:crash", "status:closed", "likes:2..5", "after:yesterday", "order:likes"),
    ]
    assert all(text[error.start : error.end] == error.fragment for error in errors)


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("tag:urgnet", "tag:urgent"),
        ("username:@samm", "username:@sam"),
        ("tag:bug+urgnet", "tag:bug+urgent"),
        ("category:suport", "category:support"),
        ("group:helper", "group:helpers"),
    ],
)
def test_an_unknown_name_warns_and_matches_nothing(query, suggestion):
    posts_filter = run(query)
    assert posts_filter.count() == 0
    assert [(warning.fragment, warning.suggestion) for warning in posts_filter.warnings] == [(query, suggestion)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("topic:" + ",".join(["1"] * 1001), "1,000 values"),
        ("topic:9223372036854775808", "too large"),
        ("likes:>" + "9" * 5000, "too large"),
        ("tag:" + "+".join("a" * 1001), "1,000 values"),
        (all_of(term("topic", number) for number in range(201)), "200 terms"),
        (term("keywords", "a" * 10_001), "10,000 characters"),
    ],
    ids=range(6),
)
def test_limits_are_stated(query, message):
    (error,) = run(query).errors
    assert message in error.message


def test_a_built_tree_may_not_be_deeper_than_a_typed_one():
    query = term("tag", "bug")
    for _ in range(2000):
        query = ~(query & term("likes", 0))
    assert "32 levels" in run(query).errors[0].message


@pytest.mark.parametrize(
    ("query", "same_as"),
    [
        ("likes:" + ",".join(f"{n}..{n}" for n in range(1000)), ""),
        ("tag:" + ",".join(["bug+urgent"] * 400), "tag:bug tag:urgent"),
        ("username:sam," + ",".join(f"u{n}" for n in range(999)), "username:sam"),
        ("category:" + "support/" * 1200 + "x", "-post_type:all"),
        (any_of(term("topic_keywords", "zebra") for _ in range(200)), "topic_keywords:zebra"),
        (all_of(~term("tag", "bug") for _ in range(200)), "-tag:bug"),
        ("likes:<=9223372036854775807 -likes:>9223372036854775807 -likes:<0", ""),
        (parse("tag:bug") | parse(""), ""),
        (all_of(term("topic_replies", f"<{number + 2}") for number in range(200)), "topic_replies:<2"),
    ],
    ids=range(9),
)
def test_queries_at_the_limits_run(query, same_as):
    assert ids(query) == ids(same_as)


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("-status:open,clsed", "-status:open,closed"),
        ("exclude_tags:bug,urgnet", "exclude_tags:bug,urgent"),
        ("-=category:dev,suport", "-=category:dev,support"),
    ],
)
def test_a_suggestion_keeps_the_rest_of_its_term(query, suggestion):
    posts_filter = run(query)
    assert [problem.suggestion for problem in posts_filter.errors + posts_filter.warnings] == [suggestion]


@pytest.mark.parametrize(
    "query", [term("tag", "bug") | term("order", "likes"), ~term("max_results", 5), ~term("tag", None)]
)
def test_a_tree_may_not_hold_what_text_may_not(query):
    assert run(query).errors


def test_names_that_hold_separators():
    child = CategoryFactory(name="CI/CD", slug="ci", parent=CategoryFactory(name="Ops"))
    post = PostFactory(topic=TopicFactory(category=child, tags=["c++", TagFactory(name="Straße")]))
    for query in ("category:CI/CD", "category:ops/ci/cd", 'category:"Ops / CI"', "tag:c+++STRASSE"):
        assert ids(query) == [post.pk], query


def test_option_info_is_plain_data_with_working_examples():
    options = {option["key"]: option for option in json.loads(json.dumps(PostsFilter.option_info(actor("mod"))))}
    assert options["category"]["aliases"] == ["categories"]
    assert "=" in options["category"]["prefixes"]
    assert "noreplies" in options["status"]["choices"]
    for key, option in options.items():
        assert option["description"]
        assert option["examples"]
        # These need a saved filter, or the index of meaning.
        assert key in ("saved", "about", "similar_to") or not any(
            run(example, "mod").errors for example in option["examples"]
        )
    assert options.keys() - {option["key"] for option in PostsFilter.option_info()} == {"assigned_to"}
