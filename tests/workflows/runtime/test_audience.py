import pytest

from postsfilter.models import ANONYMOUS_GROUP, Forum, Membership
from postsfilter.testing.factories import CategoryFactory, MemberFactory, PostFactory, TopicFactory
from postsfilter_workflows.runtime import audience
from tests.helpers import ids
from tests.workflows.helpers import START, execute, graph, listing, new_topic, node, run_chain

pytestmark = pytest.mark.usefixtures("forum")

COUNT = node("Count", "code", code="return {'count': len(items)}")


@pytest.fixture
def sources(forum):
    """Parameters of lists that hold one kind of restriction each."""

    def only(post):
        return {"query": f"post:{post.pk}", "post_type": "all"}

    beside_a_whisper = PostFactory()
    PostFactory(raw="numbat", topic=beside_a_whisper.topic, whisper=True)
    before_a_hidden_post, insider = PostFactory(), MemberFactory()
    PostFactory(topic=before_a_hidden_post.topic, hidden=True)
    PostFactory(topic=TopicFactory(category_id=7), author=insider)
    CategoryFactory(name="Admins", readers=[])
    return {
        "public": only(PostFactory()),
        "staff category": only(PostFactory(topic=TopicFactory(category_id=7))),
        "below a private category": only(PostFactory(topic=TopicFactory(category_id=10))),
        "whisper": only(PostFactory(whisper=True)),
        "hidden": only(PostFactory(hidden=True)),
        "unlisted": only(PostFactory(topic=TopicFactory(listed=False))),
        "draft": only(PostFactory(topic=TopicFactory(kind="draft"))),
        "restricted tag": only(PostFactory(topic=TopicFactory(tags=["legal-hold"]))),
        "filter by tag": only(PostFactory()) | {"exclude_tags": ["legal-hold"]},
        "filter by group": {"groups": ["watchlist"], "topics": [999]},
        "filter for staff": {"query": f"post:{PostFactory().pk} assigned_to:nobody"},
        "words of a whisper": {"topic_keywords": "numbat"},
        "a whisper in the topic": only(beside_a_whisper) | {"topic_has": "keywords:numbat"},
        "a whisper elsewhere": only(PostFactory()) | {"topic_has": "post_type:all"},
        "no whisper, nested": only(PostFactory()) | {"topic_first": "-topic_has:(keywords:numbat)"},
        "a hidden last post": only(before_a_hidden_post) | {"topic_last": f"-post:{before_a_hidden_post.pk}"},
        "the author's staff post": only(PostFactory(author=insider)) | {"author_has": "category:7"},
        "excluded category": only(PostFactory()) | {"exclude_categories": ["staff"]},
    }


OPEN = {"public", "a whisper elsewhere", "excluded category"}
FOR_STAFF = {
    "a hidden last post",
    "the author's staff post",
    "staff category",
    "hidden",
    "unlisted",
    "draft",
    "restricted tag",
    "filter by tag",
    "filter by group",
    "filter for staff",
}


@pytest.mark.parametrize(
    ("category", "allowed"),
    [
        ("", OPEN),
        ("vip", OPEN),
        ("labs", OPEN | {"below a private category"}),
        ("staff", OPEN | FOR_STAFF),
        ("admins", None),
    ],
)
def test_a_topic_may_be_made_only_where_every_reader_may_read_its_sources(sources, category, allowed):
    results = {
        name: run_chain(listing(**given), COUNT, new_topic(category=category)) for name, given in sources.items()
    }
    assert {name for name, result in results.items() if result.status == "success"} == (allowed or set(sources))
    assert all("allow_wider_audience" in result.error for result in results.values() if result.error)
    assert len(ids("keywords:quokka", "ada")) == len(allowed or sources)


def test_sending_out(sources, settings):
    request = node("Send", "http_request", url="https://example.org/")
    assert {
        name for name, given in sources.items() if not run_chain(listing(**given), COUNT, request, dry_run=True).error
    } == OPEN
    Forum.objects.update(login_required=True)
    assert "requires a login" in run_chain(listing(**sources["public"]), request, dry_run=True).error
    assert not run_chain(listing(**sources["public"]), new_topic()).error


def test_the_reason_names_a_reader_and_the_override_works(sources):
    Membership.objects.create(group_id=1, member_id=3)
    refused = run_chain(listing(**sources["hidden"]), new_topic(category="staff"))
    assert "@sam could read this, but the run has used hidden posts" in refused.error
    assert not run_chain(listing(**sources["hidden"]), new_topic(allow_wider_audience=True)).error


def test_a_reply_is_checked_and_leaving_outputs_out_does_not_help(sources):
    reply = node("Reply", "create_post", {"include_outputs_from": ["Start"]}, topic_id=1, raw="Text")
    assert "Anyone could read this" in run_chain(listing(**sources["whisper"]), COUNT, reply).error


def test_tags_from_expressions_and_dry_replies_are_checked(sources):
    tagging = node("Tag", "topic", operation="add_tags", topic_id=1, tags="{{ json.post.excerpt }}")
    assert "narrower audience" in run_chain(listing(**sources["whisper"]), tagging).error
    reply = node("Reply", "create_post", topic_id="{{ nodes.Report.items[0].json.topic.id }}", raw="Text")
    assert "narrower audience" in run_chain(new_topic(), listing(**sources["whisper"]), reply, dry_run=True).error


def test_another_branch_is_not_held_to_it(sources):
    assert not execute(
        graph([START, listing(**sources["whisper"]), new_topic()], [("Start", "Posts"), ("Start", "Report")])
    ).error


def test_posts_beyond_the_cut_neither_restrict_nor_are_counted(sources):
    result = run_chain(listing(max_results=1), new_topic())
    assert (result.status, result.nodes["Posts"].summary["matched"]) == ("success", None)


def test_a_private_parent_is_named_once():
    parent = CategoryFactory(name="Vault", readers=[])
    children = [CategoryFactory(parent=parent) for _ in range(2)]
    found = audience.get_restrictions({("category", each.pk) for each in (parent, *children)})
    assert [restriction.description for restriction in found] == ["the category “Vault”"]


def test_a_category_that_admits_visitors_but_not_every_member():
    with_visitors = audience.sources_of_category(CategoryFactory(readers=[ANONYMOUS_GROUP]).pk)
    staff = audience.sources_of_category(7)
    assert audience.find_audience_gap(staff, with_visitors)[0] == "Anyone could read this"
    assert audience.find_audience_gap(with_visitors, with_visitors) is None
    assert audience.find_audience_gap(with_visitors, staff)[0].startswith("@")
    audience.check_sending(with_visitors)
