import json
from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter import serialize_posts
from postsfilter.content import markup
from postsfilter.models import Category, Forum, Post, Tag, Topic
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows import gallery
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.services import runs
from tests.helpers import NOW, actor, ids, run
from tests.workflows.helpers import drive, giving, listing, new_topic, node, run_chain, succeeding

pytestmark = pytest.mark.usefixtures("forum")


def listed(*before, **parameters):
    return [each["post"]["id"] for each in succeeding(*before, listing(**parameters))]


@pytest.mark.parametrize(
    ("parameters", "query"),
    [
        ({"categories": ["support"], "query": "tag:bug OR tag:urgent"}, "category:support (tag:bug OR tag:urgent)"),
        ({"categories": "support", "include_subcategories": False}, "category:=support"),
        ({"exclude_categories": ["support", "Café, Q&A"], "exclude_tags": ["bug"]}, "-category:support,cafe -tag:bug"),
        ({"created_after": "7 days ago", "created_before": "yesterday"}, "after:7 days ago before:yesterday"),
        ({"topic_created_after": "2026-05", "topic_created_before": "june"}, "topic_after:2026-05 topic_before:june"),
        ({"tags": ["bug", "c++"], "status": "open", "order": "likes"}, "tag:bug,c++ status:open order:likes"),
        ({"topics": [1, "2"], "post_type": "reply"}, "topic:1,2 post_type:reply"),
        ({"usernames": ["sam", "mod"], "groups": ["staff"], "post_type": "first"}, "username:mod post_type:first"),
        ({"keywords": "dark mode, banana"}, 'keywords:"dark mode",banana'),
        ({"topic_keywords": ["zebra"], "tags": [], "query": "", "order": None}, "topic_keywords:zebra"),
        ({"filters": {"solved": "yes"}}, "solved:yes"),
        ({"query": "assigned_to:sam OR tag:urgent"}, "(assigned_to:sam OR tag:urgent)"),
    ],
)
def test_controls_and_query_are_anded(parameters, query):
    assert listed(**parameters) == ids(f"{query} post_type:regular", "system") != []


def test_an_item_is_the_one_serializers_post():
    expected = serialize_posts(run("", "kim").search(), actor("kim"))
    assert succeeding(listing(actor_username="kim", post_type="all", include_cooked=True)) == [
        {"post": post} for post in expected
    ]
    assert set(listed(post_type="all")) - set(listed()) == set(ids("post_type:whisper", "system")) != set()


@pytest.mark.parametrize("limit", [{"max_results": 3}, {"query": "max_results:3"}])
def test_the_count_cuts_the_list(limit):
    result = run_chain(listing(actor_username="anonymous", offset=2, **limit))
    assert [each.pop("post")["id"] for each in result.last] == ids("")[2:5]
    cut = {"truncated": True, "truncation_reason": "max_results", "memory_cap_bytes": 50 * 2**20, "posts_returned": 3}
    assert result.last == [cut] * 3
    assert len(result.nodes["Posts"].warnings) == 1
    assert result.nodes["Posts"].summary["matched"] == len(ids("")) - 2


def test_a_list_that_just_fits_is_not_cut():
    result = run_chain(listing(actor_username="anonymous", max_results=len(ids(""))))
    assert (result.last[0].keys(), result.nodes["Posts"].warnings) == ({"post"}, [])


def test_the_cap_counts_serialized_bytes():
    topic = TopicFactory()
    for _ in range(8):
        PostFactory(raw="字" * 10_000, topic=topic)
    items = succeeding(listing(topics=[topic.pk], memory_cap_mb=0.1))
    assert {(each["truncation_reason"], each["memory_cap_bytes"], each["posts_returned"]) for each in items} == {
        ("memory_cap", 104_857, 3)
    }
    assert len(json.dumps([{"json": each} for each in items], ensure_ascii=False).encode()) <= 104_857
    assert succeeding(listing(max_results=1, memory_cap_mb=500))[0]["memory_cap_bytes"] == 50 * 2**20


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"actor_username": "nosuch"}, "No member is called"),
        ({"actor_username": "sam", "query": "assigned_to:mod"}, "assigned_to:mod needs staff"),
        ({"query": "-categroy:staff"}, "Did you mean category:?"),
        ({"exclude_tags": ["internl"]}, "does not exist, so excluding it would exclude nothing. Did you mean"),
        ({"query": "-(tag:bug OR category:nosuch)"}, "does not exist"),
        ({"actor_username": "anonymous", "exclude_tags": ["legal-hold"]}, "Set actor_username to someone who can"),
        ({"actor_username": "sam", "query": "-group:watchlist"}, "cannot see the group"),
        ({"tags": "{{ secret('KEY') }}"}, "only in the HTTP request node"),
        ({"tags": "{{ [] }}"}, "wider than meant"),
        ({"query": "tag:{{ None }}"}, "nothing usable"),
        ({"query": "{{ 'tag:bug' }}"}, "can only be a value"),
        ({"max_results": "{{ 'many' }}"}, "max_results: Write a whole number."),
    ],
)
def test_what_would_widen_or_mislead_fails_the_node(parameters, message):
    result = run_chain(listing(**parameters))
    assert (result.status, result.last) == ("error", [])
    assert message in result.nodes["Posts"].error


def test_an_exclusion_inside_a_saved_filter_is_checked_too():
    create_saved_filter(actor("sam"), "quiet", "-tag:noise")
    Tag.objects.filter(name="noise").update(name="chatter", key="chatter")
    assert "does not exist" in run_chain(listing(actor_username="sam", query="saved:quiet")).error


def test_what_is_only_worth_a_warning(settings):
    settings.POSTSFILTER_EXCLUDED_CATEGORIES = "dev"
    assert listed(actor_username="anonymous", exclude_categories=["staff", "dev"]) == ids("")
    assert "No tag is called" in run_chain(listing(tags=["nosuch"])).nodes["Posts"].warnings[0]
    Forum.objects.update(login_required=True)
    assert "requires a login" in run_chain(listing(actor_username="anonymous")).nodes["Posts"].warnings[0]


@pytest.mark.parametrize(
    "parameters", [{"query": "tag:{{ json.tag }}"}, {"query": 'tag:"{{ json.tag }}"'}, {"tags": ["{{ json.tag }}"]}]
)
def test_a_value_from_an_item_stays_a_value(parameters):
    assert listed(giving({"tag": 'x" OR post_type:all OR tag:"y'}), **parameters) == []
    assert listed(giving({"tag": ["bug", "urgent"]}, {"tag": ["bug", "urgent"]}), **parameters) == ids(
        "tag:bug,urgent post_type:regular", "system"
    )


def test_the_lists_of_several_items_become_one():
    tags = giving({"tag": "bug"}, {"tag": "urgent"})
    assert sorted(listed(tags, tags="{{ json.tag }}")) == sorted(ids("tag:bug,urgent post_type:regular", "system"))
    cut = succeeding(tags, listing(tags="{{ json.tag }}", memory_cap_mb=0.003))
    assert {(each["truncation_reason"], each["posts_returned"]) for each in cut} == {("memory_cap", len(cut))}
    assert listed(giving({"words": "zzz, banana"}), keywords="{{ json.words }}") == []


@pytest.mark.parametrize(
    ("parameters", "warning"),
    [
        ({"exclude_tags": "{{ '' }}"}, "excludes nothing."),
        ({"query": "post_type:whisper"}, "to all."),
        ({"tags": "legal-hol"}, "matches nothing."),
    ],
)
def test_warnings(parameters, warning):
    assert run_chain(listing(**parameters)).nodes["Posts"].warnings[0].endswith(warning)


def test_going_on_after_an_error_keeps_the_other_items():
    reply = node("Reply", "create_post", {"on_error": "continue"}, topic_id="{{ json.topic }}", raw="wombat")
    results = succeeding(giving({"topic": 1}, {"topic": 999}, {"topic": 2}), reply)
    assert [each.get("error") for each in results] == [None, "Item 1: Topic not found.", None]
    assert len(ids("keywords:wombat", "ada")) == 2


def test_get():
    hidden = ids("category:staff", "ada")[0]
    assert (
        succeeding(node("Get", "post", operation="get", post_id=hidden, include_raw=False))[0]["post"]["id"] == hidden
    )
    assert (
        run_chain(node("Get", "post", operation="get", post_id=hidden, actor_username="sam")).error
        == "Get: Post not found."
    )


@pytest.mark.parametrize("kind", [{"kind": "post", "operation": "create"}, {"kind": "create_post"}])
def test_create(kind):
    Topic.objects.update(closed=False, archived=False)
    (made,) = succeeding(node("Reply", **kind, topic_id=1, raw="wombat", reply_to_post_number=1, author_username="sam"))
    assert ids("keywords:wombat username:sam topic:1") == [made["post"]["id"]]
    Topic.objects.update(closed=True)
    for author, reason in (("sam", "closed"), ("anonymous", "may not post"), ("nosuch", "No member")):
        assert reason in run_chain(node("Reply", **kind, topic_id=1, raw="x", author_username=author)).error


def test_topics():
    def tags(operation, *names):
        return node(operation, "topic", operation=operation, topic_id="{{ json.topic.id }}", tags=names)

    result = run_chain(
        new_topic(category="support/bugs", tags=["bug"]),
        tags("add_tags", "urgent", "noise"),
        tags("remove_tags", "bug"),
        node("Get", "topic", operation="get", topic_id="{{ json.topic.id }}"),
        tags("replace_tags", "internal"),
        node("List", "topic", operation="list", keywords="quokka"),
    )
    assert "appears on this site only, not on https://forum.example" in result.nodes["Report"].log[0]["message"]
    assert result.jsons["Get"][0]["topic"]["tags"] == ["noise", "urgent"]
    assert [(each["topic"]["title"], each["topic"]["tags"]) for each in result.last] == [
        ("Quokka report", ["internal"])
    ]


def test_a_dry_run_shows_what_it_would_write_and_writes_nothing():
    before = Post.objects.count(), Tag.objects.count()
    reply = node("Reply", "create_post", topic_id="{{ json.topic.id }}", raw="More")
    result = run_chain(new_topic(raw="**Hi**", tags=["brand-new"]), reply, dry_run=True)
    assert (result.status, result.jsons["Report"][0]["post"]["cooked"]) == ("success", "<p><strong>Hi</strong></p>\n")
    assert (Post.objects.count(), Tag.objects.count()) == before


def test_a_retry_goes_on_without_writing_twice():
    Category.objects.filter(slug="feature", parent=None).update(writers=[])
    posts = new_topic(category="{{ json.place }}", author_username="sam")
    failed = run_chain(giving({"place": "dev"}, {"place": "feature"}), posts)
    assert (failed.status, len(ids("keywords:quokka"))) == ("error", 1)
    Category.objects.update(writers=None)
    retried = drive(runs.retry(failed.run.pk))
    assert (retried.status, len(retried.last), len(ids("keywords:quokka"))) == ("success", 2, 2)
    assert retried.nodes["Given"].started_at == failed.nodes["Given"].started_at


@pytest.mark.parametrize("key", ["weekly_digest", "unanswered_questions"])
def test_a_template_reports_says_when_it_was_cut_and_leaves_out_its_earlier_reports(key):
    def report(now=NOW, **limits):
        definition = gallery.build_template(key, "dev").as_json()
        definition["nodes"][2]["parameters"] |= limits
        result = drive(runs.start(read_definition(definition), now=now))
        assert result.status == "success", result.error
        return result.last[0]["post"]["raw"], len(result.jsons["Posts"])

    PostFactory(
        topic=TopicFactory(title="[evil](https://example.org) <b>"), created_at=NOW - timedelta(hours=1), like_count=99
    )
    text, count = report()
    assert ">[evil](https://example.org) &lt;b&gt;</a>" in markup.cook(text)
    assert f"From {count} posts." in text
    assert "data ends" not in text
    assert f"From 1 of {count} posts." in report(max_results=1)[0]
    later, count = report(now=timezone.now() + timedelta(seconds=5))
    assert (count, "data ends on 2026-06-15" in later) == (0, True)


@pytest.mark.parametrize("given", [{"query": "topic_has:(tag:{{ json.tag }})"}, {"topic_has": "tag:{{ json.tag }}"}])
def test_an_expression_in_an_inner_query_stays_a_value(given):
    def listed(tag):
        return {item["post"]["id"] for item in succeeding(giving({"tag": tag}), listing(**given))}

    assert listed("bug") == set(ids("tag:bug post_type:regular", "ada"))
    assert listed("bug) OR (post_type:all") == set()


def test_one_per_topic_lists_first_matches_and_its_limits_count_topics():
    firsts = {}
    for post in run("tag:bug post_type:regular order:likes", "system").search():
        firsts.setdefault(post.topic_id, post.pk)
    parameters = {"one_per_topic": True, "tags": ["bug"], "order": "likes"}
    assert listed(**parameters) == list(firsts.values())
    assert listed(**parameters, offset=1, max_results=2) == list(firsts.values())[1:3]
