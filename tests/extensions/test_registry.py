from types import SimpleNamespace

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Exists, OuterRef, Q

from postsfilter import InvalidFilter, PostsFilter, discovery, serialize_posts
from postsfilter.errors import PostsFilterError
from postsfilter.models import Post, Tag
from postsfilter.plugins import BadValue, Order
from postsfilter.query import describe_query
from postsfilter.query.completion import suggest_values
from postsfilter.testing import assert_filter_obeys_laws, make_post, temporary_registration
from tests.docs.pages import blocks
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
    for query in ("{}", "-{}", "{} OR likes:>4", "-({} OR likes:>4)", "{} status:open"):
        assert ids(query.format("mines:x"), "sam") == ids(query.format(same_as), "sam"), query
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


def add_one_of_each(registry):
    registry.add_filter("mine", lambda values, context: Q())
    registry.remove_filter("solved")
    registry.add_order(Order("mine", "mine first", ["id"]))
    registry.add_hint("in:ours", "mine:x")
    registry.add_field("mine", lambda posts, guardian: {})
    registry.add_source("mine", can_read=bool, read=print)
    registry.add_record_type("mine", dict, load=print, dump=list)
    registry.add_table_reader("demo", {}, list)
    registry.add_node_type(SimpleNamespace(name="action:mine"))
    registry.add_template("mine", "Mine", "It is mine.", {})


def registered_names(registry):
    return {name: list(collection) for name, collection in vars(registry).items() if name != "failures"}


def test_every_kind_of_registration_is_temporary(registry):
    before, orders = registered_names(registry), registry.orders
    with temporary_registration():
        add_one_of_each(registry)
        assert "mine" in orders
    assert registered_names(registry) == before
    assert registry.orders is orders


def test_a_plugin_that_fails_leaves_nothing_behind(registry, monkeypatch):
    def register(registry):
        add_one_of_each(registry)
        raise ValueError("Out of luck.")

    registry.load()
    before = registered_names(registry)
    broken = SimpleNamespace(name="broken", value="x:register", module="postsfilter.plugin", load=lambda: register)
    entry_points = [*discovery.entry_points(), broken]
    monkeypatch.setattr(discovery, "entry_points", lambda: entry_points)
    registry.load()
    assert registry.failures == ["The plugin broken (x:register) failed: ValueError: Out of luck."]
    assert registered_names(registry) == before


@pytest.mark.parametrize(
    "add",
    [
        lambda registry: registry.add_order(Order("likes", "most liked first", ["id"])),
        lambda registry: registry.add_field("raw", lambda posts, guardian: {}),
        lambda registry: registry.add_record_type("post", dict, load=print, dump=list),
        lambda registry: [registry.add_source("mine", can_read=bool, read=print) for _ in range(2)],
    ],
)
def test_other_taken_names_are_refused(registry, add):
    with pytest.raises(ImproperlyConfigured, match="already registered"):
        add(registry)


def test_the_guides_order_is_offered_described_and_used(registry):
    (example,) = [block for block in blocks("plugins.md", "python") if "add_order(" in block]
    exec(f"{example}\nregister(registry)", {"registry": registry})
    (option,) = [option for option in PostsFilter.option_info() if option["key"] == "order"]
    assert option["choices"][-1] == "score"
    assert suggest_values("order", "sc", actor("sam")) == ["score"]
    assert describe_query(run("order:score")) == "All posts; highest score first."
    assert run("order:scor").errors[0].suggestion == "order:score"
    Post.objects.filter(pk=ids("")[3]).update(score=10**6)
    assert ids("order:score")[0] == run("").copy_with(order="score").page(1).posts[0].pk == ids("")[3]


def test_an_invalid_filter_is_caught_as_any_other_error():
    assert issubclass(InvalidFilter, PostsFilterError)
    assert issubclass(InvalidFilter, ValueError)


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
