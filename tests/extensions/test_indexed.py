"""`Indexed` matches the posts that its rows name, once each, and the planner starts from those rows."""

import pytest
from django.db.models import Q

from postsfilter.models import Membership, Post, TopicTag
from postsfilter.plugins import Indexed
from postsfilter.query.planner import thresholds
from postsfilter.testing import assert_filter_obeys_laws, make_post, temporary_registration
from postsfilter_solved.models import Solution
from tests.helpers import actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")

CONDITIONS = {
    "own_table": lambda: Indexed(Solution.objects.all()),
    "post_column": lambda: Indexed(Post.objects.filter(like_count__gt=2), "id"),
    "repeating": lambda: Indexed(TopicTag.objects.order_by("tag__name"), "topic_id", "topic_id"),
    "null_author": lambda: Indexed(Membership.objects.all(), "member_id", "author_id"),
    "null_in_rows": lambda: Indexed(Post.objects.filter(Q(author=None) | Q(whisper=True)), "author_id", "author_id"),
    "empty": lambda: Indexed(Solution.objects.none()),
}


@pytest.fixture(autouse=True)
def _filter(forum, monkeypatch):
    monkeypatch.setattr(thresholds, "FIRST_WINDOW", 0)
    monkeypatch.setattr(thresholds, "WINDOW_PER_POST", 0)
    make_post("By nobody", author=None)
    with temporary_registration() as registry:
        registry.add_filter("listed", lambda values, _: CONDITIONS[values[0]]())
        yield


@pytest.mark.parametrize("kind", CONDITIONS)
@pytest.mark.parametrize("name", ["anonymous", "ada"])
def test_it_splits_the_visible_posts(kind, name):
    condition = CONDITIONS[kind]()
    values = set(condition.rows.values_list(condition.column, flat=True)) - {None}
    visible = list(run("", name).search())
    expected = [post.pk for post in visible if getattr(post, condition.post_column) in values]
    assert bool(expected) == (kind != "empty")
    assert ids(f"listed:{kind}", name) == expected
    assert ids(f"-listed:{kind}", name) == [post.pk for post in visible if post.pk not in expected]


@pytest.mark.parametrize("kind", CONDITIONS)
@pytest.mark.parametrize("query", ["{}", "-{}", "{} tag:bug order:likes", "{} OR keywords:zebra order:oldest_topic"])
def test_pages_and_counts_equal_search(kind, query):
    query = query.format(f"listed:{kind}")
    posts_filter, expected = run(query, "sam"), ids(query, "sam")
    assert [post.pk for page in posts_filter.pages(20) for post in page] == expected
    assert posts_filter.count() == len(expected)


def test_the_planner_starts_from_the_rows():
    posts_filter = run("listed:own_table")
    step = ("lead", f"took the candidates from {Solution._meta.db_table}")
    posts_filter.page()
    assert step in posts_filter.plan
    posts_filter.count()
    assert step in posts_filter.plan


def test_it_obeys_the_laws():
    assert_filter_obeys_laws("listed:own_table", [actor("anonymous"), actor("mod")])


def test_the_post_column_must_have_an_index():
    with pytest.raises(ValueError, match="post_column must be id, topic_id or author_id, not 'number'"):
        Indexed(Solution.objects.all(), post_column="number")


def test_the_rows_must_be_a_queryset():
    with pytest.raises(TypeError, match="Indexed takes a queryset, not list"):
        Indexed([1, 2])
