"""What people bring from Discourse gets a hint to the term that means it, and the hint can be applied."""

import pytest

from postsfilter import term
from postsfilter.api.problem_fixes import merge_word_errors, serialize_with_fixes
from postsfilter.extensions.registry import registry
from postsfilter.models import Category, Post, Tag
from postsfilter.query.hints import DISCOURSE_TERMS
from postsfilter.testing.factories import CategoryFactory, PostFactory, TagFactory, TopicFactory
from tests.helpers import api_client, run

pytestmark = pytest.mark.usefixtures("forum")


def fixed(text, name="sam"):
    posts_filter = run(text, name)
    (problem,) = serialize_with_fixes(merge_word_errors(posts_filter.errors, text) + posts_filter.warnings, text)
    return problem["fixed_query"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("@sam", "username:sam"),
        ("tag:bug -@sam", "tag:bug -username:sam"),
        ("@me", "username:@me"),
        ("＠sam", "username:sam"),
        ("#support", "category:support"),
        ("-#=support", "-category:=support"),
        ("#support:bugs", "category:support:bugs"),
        ("#urgent", "tag:urgent"),
        ("#urgent::tag", "tag:urgent"),
        ("user:sam,kim", "username:sam,kim"),
        ("created:@sam", "username:@sam post_type:first"),
        ("created-by:sam,kim", "username:sam,kim post_type:first"),
        ("-created-by:sam", "-(username:sam post_type:first)"),
        ("NOT created-by:sam", "NOT (username:sam post_type:first)"),
        ("-(tag:bug NOT in:mine)", "-(tag:bug NOT (username:@me post_type:first))"),
        ("-created-after:2026-01-01", "-topic_after:2026-01-01"),
        ("min_posts:5", "topic_replies:>=4"),
        ("exclude_posts-max:5", "-topic_replies:<=4"),
        ("posts_count:1", "topic_replies:0"),
        ("likes-op-min:3", "likes:>=3 post_type:first"),
        ("with:images", "has:image"),
        ("min_views:100", "topic_views:>=100"),
        ("-likes-max:5", "-topic_likes:<=5"),
        ("posters-min:2", "participants:>=2"),
        ("In:First", "post_type:first"),
        ("-in:untagged", "tag:*"),
        ("status:unsolved", "solved:no"),
        ("order:created-asc", "order:oldest_topic"),
        ("https://forum.example.com/t/a-title/45?u=sam,kim", "topic:45"),
        ("-http://localhost:8000/forum/t/45/", "-topic:45"),
        ("forum.example.com/t/a-title/45", "topic:45"),
        ("/p/120", "post:120"),
        ("topic:https://forum.example.com/t/a-title/45/2", "topic:45"),
        ("https://example.com/a,b", 'keywords:"https://example.com/a,b"'),
        ("-categroy:support,dev tag:bug", "-category:support,dev tag:bug"),
        ('exclude_tgas："bug"', 'exclude_tags:"bug"'),
        ("tag：bug，urgnet", "tag:bug,urgent"),
        ("(status:clsoed OR tag:bug)", "(status:closed OR tag:bug)"),
        ("dark -mode tag:bug", "keywords:dark -keywords:mode tag:bug"),
    ],
)
def test_a_hint_gives_a_query_that_runs(typed, meant):
    assert fixed(typed) == meant
    assert run(meant, "sam").errors == []


@pytest.mark.parametrize("name", [*DISCOURSE_TERMS, *registry.hints])
def test_each_key_of_discourse_has_a_hint_that_runs_or_says_that_there_is_none(name):
    text = name if ":" in name else f"{name}:7"
    if (DISCOURSE_TERMS | registry.hints)[name] is None:
        assert fixed(text, "ada") is None
        assert "nothing here means the same" in run(text, "ada").errors[0].message
    else:
        assert run(fixed(text, "ada"), "ada").errors == []


def test_a_renamed_key_is_suggested_alone_as_a_misspelt_one_is():
    assert [error.suggestion for error in run("user:sam categroy:x").errors] == ["username:", "category:"]
    assert run(term("min_posts", 5)).errors[0].suggestion == "topic_replies:>=4"


def test_a_bad_count_gets_no_hint():
    assert fixed("min_posts:many") is None


def test_a_posts_address_names_the_post_only_to_those_who_see_it():
    whisper = Post.objects.filter(pk__in=run("post_type:whisper", "ada").search()).first()
    address = f"https://forum.example.com/t/a-title/{whisper.topic_id}/{whisper.number}"
    assert fixed(address, "ada") == f"post:{whisper.pk}"
    assert fixed(address, "anonymous") == f"topic:{whisper.topic_id}"


def test_a_hint_tells_nothing_of_hidden_names_and_filters():
    Category.objects.create(name="Urgent", slug="urgent", readers=[])
    assert (fixed("#urgent", "ada"), fixed("#urgent")) == ("category:urgent", "tag:urgent")
    TagFactory(name="unused")
    assert (fixed("#unused", "ada"), fixed("#unused")) == ("tag:unused", "category:unused")
    Tag.objects.filter(name="urgent").update(readers=[])
    assert (fixed("#urgent"), fixed("#absent")) == ("category:urgent", "category:absent")
    assert (fixed("in:assigned", "mod"), fixed("in:assigned")) == ("assigned_to:*", None)


def test_a_name_with_an_ideographic_comma_is_still_found_without_quotes():
    post = PostFactory(topic=TopicFactory(category=CategoryFactory(name="硬件、软件")))
    assert [match.pk for match in run("category:硬件、软件").search()] == [post.pk]
    assert not run("-category:dev,硬件、软件").search().filter(pk=post.pk).exists()
    assert fixed("-category:dev,硬件、软件") == '-category:dev,"硬件、软件"'
    assert [warning.message for warning in run("category:dev、其他").warnings] == [
        "No category is called “其他”, so it matches nothing."
    ]


def test_a_name_in_corner_brackets_is_still_found_without_quotes():
    post = PostFactory(topic=TopicFactory(tags=["『活动』", "公告"]))
    assert [[match.pk for match in run(f"tag:{name}").search()] for name in ("『活动』", "「公告」")] == [[post.pk]] * 2
    assert fixed("-tag:『活动』") == '-tag:"『活动』"'


def test_the_api_gives_the_fixed_query_for_errors_and_warnings():
    answer = api_client("sam").get("/api/filters/validate/", {"q": "@sam tag:urgnet badge:x"}).json()
    assert [error["fixed_query"] for error in answer["errors"]] == ["username:sam tag:urgnet badge:x", None]
    assert [warning["fixed_query"] for warning in answer["warnings"]] == ["@sam tag:urgent badge:x"]
