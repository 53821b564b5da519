import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Exists, OuterRef, Q

from postsfilter import PostsFilter, serialize_posts
from postsfilter.models import Post, Tag
from postsfilter.plugins import BadValue
from postsfilter.testing import assert_filter_obeys_laws, make_post, temporary_registration
from tests.helpers import actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


@pytest.fixture
def registry():
    with temporary_registration() as registry:
        yield registry


@pytest.mark.parametrize(
    "query",
    ["solved:yes", "solved:no", "assigned_to:sam,helpers", "assigned_to:nobody", "topic_keywords:zebra"],
)
def test_our_own_filters_obey_the_laws(query):
    assert_filter_obeys_laws(query, map(actor, ["anonymous", "sam", "mod"]))


@pytest.mark.parametrize(
    ("result", "same_as"),
    [
        (lambda: Q(topic__tags__name__in=["bug", "urgent"]), "tag:bug,urgent"),
        (
            lambda: Exists(Tag.objects.filter(name__in=["bug", "urgent"], pk=OuterRef("topic__tags"))),
            "tag:bug,urgent",
        ),
        (lambda: Q(author__username="sam"), "username:sam"),
        (lambda: Q(topic__close_reason__in=["completed", None]), "close_reason:completed"),
        (lambda: Q(deleted=True) | Q(whisper=True), "post_type:whisper"),
        (lambda: ~Exists(Tag.objects.filter(name="bug", topics=OuterRef("topic"))), "(-tag:bug)"),
        (Q, "post_type:all"),
        (lambda: Q(pk__in=[]), "(-post_type:all)"),
    ],
)
def test_any_q_combines_as_a_set(registry, result, same_as):
    registry.add_filter("mine", lambda values, context: result(), aliases=["mines"])
    for shape in ("{}", "-{}", "{} OR likes:>4", "-({} OR likes:>4)", "{} status:open"):
        assert ids(shape.format("mines:x"), "sam") == ids(shape.format(same_as), "sam"), shape
    assert ids("exclude_mines:x", "sam") == ids(f"-{same_as}", "sam")


def test_a_filter_has_a_built_ins_errors_and_metadata(registry):
    @registry.add_filter("mood", choices=["happy", "sad"], enabled=lambda guardian: guardian.is_logged_in)
    def mood(values, context):
        raise BadValue(f"Nobody is {values[0]} on {context.now:%A}.")

    assert run("mood:hapy", "sam").errors[0].suggestion == "mood:happy"
    assert run("mood:SAD", "sam").errors[0].message == "Nobody is sad on Monday."
    assert run("moood:sad", "sam").errors[0].suggestion == "mood:"
    assert [str(error) for error in run("mood:sad").errors] == ["There is no filter “mood”."]
    assert "mood" in [option["key"] for option in PostsFilter.option_info(actor("sam"))]


def test_a_serialized_field(registry):
    registry.add_field("shout", lambda posts, guardian: {post.pk: post.raw.upper() for post in posts})
    assert serialize_posts([make_post("hi")])[0]["shout"] == "HI"


def test_registration_is_temporary():
    with temporary_registration() as registry:
        registry.add_filter("mine", lambda values, context: Q())
    assert run("mine:x").invalid_filters == ["mine:x"]


@pytest.mark.parametrize("name", ["tag", "tags", "order", "exclude_me", "Mine", "my filter", "1st"])
def test_a_taken_or_unusable_name_is_refused(registry, name):
    with pytest.raises(ImproperlyConfigured):
        registry.add_filter("fine", lambda values, context: Q(), aliases=[name])


def test_a_filter_that_returns_nothing_is_not_skipped(registry):
    registry.add_filter("mine", lambda values, context: None)
    with pytest.raises(TypeError, match="mine returned NoneType"):
        ids("mine:x")


@pytest.mark.parametrize(
    ("result", "complaint"),
    [
        (Exists(Post.objects.filter(topic=OuterRef("topic"), whisper=True)), "may not see"),
        (Q(topic__tags__name="legal-hold"), "may not see"),
        (Q(), "proves nothing"),
    ],
)
def test_the_laws_catch_a_bad_filter(registry, result, complaint):
    registry.add_filter("mine", lambda values, context: result)
    with pytest.raises(AssertionError, match=complaint):
        assert_filter_obeys_laws("mine:x", [actor("sam")])
