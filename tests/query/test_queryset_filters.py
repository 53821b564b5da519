import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Count

from postsfilter import PostsFilter
from postsfilter.models import Post, Topic
from postsfilter.plugins import BadValue
from postsfilter.testing import assert_filter_obeys_laws, temporary_registration
from tests.docs.pages import blocks
from tests.helpers import actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


@pytest.fixture(autouse=True)
def _forget_added_filters():
    with temporary_registration():
        yield


def keep_all(posts, values, guardian):
    return posts


@pytest.mark.parametrize(
    ("narrow", "same_as"),
    [
        (lambda posts: posts.filter(topic__tags__name__in=["bug", "urgent"]), "tag:bug,urgent"),
        (lambda posts: posts.filter(number=1).values("topic_id").order_by("raw"), "post_type:first"),
        (lambda posts: posts.filter(number=1).union(posts.filter(like_count__gt=4)), "(post_type:first OR likes:>4)"),
        (lambda posts: posts.annotate(tags=Count("topic__tags")).filter(tags=0, number=1), "(-tag:* post_type:first)"),
        (lambda posts: posts.none(), "(-post_type:all)"),
    ],
)
def test_any_queryset_combines_as_a_set(narrow, same_as):
    PostsFilter.add_filter("mine", lambda posts, values, guardian: narrow(posts), aliases=["mines"])
    for query in ("{}", "-{}", "{} OR likes:>4", "-({} OR likes:>4)", "{} status:open"):
        assert ids(query.format("mines:x"), "ada") == ids(query.format(same_as), "ada"), query


def test_a_sliced_queryset_means_the_same_whatever_it_is_combined_with():
    PostsFilter.add_filter("oldest", lambda posts, values, guardian: posts.order_by("created_at", "id")[:5])
    oldest = set(ids("order:oldest max_results:5", "sam"))
    assert set(ids("oldest:x", "sam")) == oldest
    assert set(ids("post_type:reply oldest:x", "sam")) == oldest & set(ids("post_type:reply", "sam"))


@pytest.mark.parametrize("name", ["anonymous", "sam"])
def test_it_cannot_widen_what_the_actor_sees(name):
    PostsFilter.add_filter("every", lambda posts, values, guardian: Post.objects.all())
    assert len(ids("", name)) < Post.objects.count()
    assert ids("every:x", name) == ids("every:x OR likes:>4", name) == ids("", name)
    assert ids("-every:x", name) == []


def test_it_gets_the_visible_posts_the_values_and_the_guardian():
    calls = []

    def record(posts, values, guardian):
        calls.append(({post.pk for post in posts}, values, guardian.member.username))
        return posts

    PostsFilter.add_filter("mine", record)
    assert not run('mine:a,"b, c"', "sam").errors
    assert calls == [(set(ids("", "sam")), ["a", "b, c"], "sam")]


def test_a_disabled_filter_does_not_exist():
    switch = {"on": False}
    PostsFilter.add_filter("mine", keep_all, enabled=lambda: switch["on"], description="Mine.")
    assert list(map(str, run("mine:x", "ada").errors)) == ["There is no filter “mine”."]
    assert "Mine." not in [option["description"] for option in PostsFilter.option_info()]
    switch["on"] = True
    assert ids("mine:x") == ids("")
    assert "Mine." in [option["description"] for option in PostsFilter.option_info()]


def test_a_bad_value_is_an_error_in_the_query():
    def refuse(posts, values, guardian):
        raise BadValue("Not that.")

    PostsFilter.add_filter("mine", refuse)
    assert [(error.message, error.fragment) for error in run("tag:bug mine:x").errors] == [("Not that.", "mine:x")]


@pytest.mark.parametrize(
    ("returned", "named"), [(None, "NoneType"), ([1], "list"), (Topic.objects.all(), "one of postsfilter.Topic")]
)
def test_returning_anything_but_posts_is_not_skipped(returned, named):
    PostsFilter.add_filter("mine", lambda posts, values, guardian: returned)
    with pytest.raises(TypeError, match=f"mine must return a queryset of postsfilter.Post, not {named}"):
        ids("mine:x")


@pytest.mark.parametrize(
    ("name", "apply", "enabled", "message"),
    [
        ("tag", keep_all, None, "already registered"),
        ("My filter", keep_all, None, "cannot name a filter"),
        ("mine", None, None, r"takes \(posts, values, guardian\)"),
        ("mine", lambda values, context: None, None, r"takes \(posts, values, guardian\)"),
        ("mine", keep_all, False, "takes no arguments"),
        ("mine", keep_all, lambda guardian: True, "takes no arguments"),
    ],
)
def test_bad_arguments_are_refused(name, apply, enabled, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        PostsFilter.add_filter(name, apply, enabled=enabled)


def test_adding_it_while_models_load_is_refused(monkeypatch):
    monkeypatch.setattr(apps, "models_ready", False)
    with pytest.raises(ImproperlyConfigured, match="too early"):
        PostsFilter.add_filter("mine", keep_all)


def test_removing_a_filter_frees_its_name_and_aliases():
    PostsFilter.add_filter("mine", keep_all, aliases=["mines"])
    PostsFilter.remove_filter("mine")
    assert run("mine:x mines:x").invalid_filters == ["mine:x", "mines:x"]
    PostsFilter.add_filter("mines", keep_all)
    assert ids("mines:x") == ids("")


@pytest.mark.parametrize(("name", "message"), [("tag", "built in"), ("tags", "built in"), ("nosuch", "No filter")])
def test_only_an_added_filter_can_be_removed(name, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        PostsFilter.remove_filter(name)


def test_the_guides_example(settings):
    (example,) = [block for block in blocks("plugins.md", "python") if "PostsFilter.add_filter(" in block]
    exec(example, {})
    assert ids("min_likes:5,9", "sam") == ids("likes:>=5", "sam") != []
    assert_filter_obeys_laws("min_likes:5", [actor("sam")])
    settings.LIKES_ENABLED = False
    assert run("min_likes:5").invalid_filters == ["min_likes:5"]
