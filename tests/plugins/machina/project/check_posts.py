"""What is written through machina's own pages reaches the mirror, and results link back to those pages."""

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from machina.apps.forum_conversation.models import Post
from machina.conf import settings as machina_settings

from postsfilter import Guardian, PostsFilter, serialize_posts
from tests.plugins.machina.project.board import (
    ANONYMOUS,
    AUTHENTICATED,
    add_forum,
    add_post,
    add_topic,
    grant,
    shown,
)


@pytest.fixture
def forum():
    forum = add_forum("Café")
    for holder in (ANONYMOUS, AUTHENTICATED):
        for codename in ("can_read_forum", "can_start_new_topics", "can_reply_to_topics"):
            grant(holder, forum, codename)
    return forum


def submit(user, view, arguments, **form):
    client = Client()
    if user:
        client.force_login(user)
    response = client.post(reverse(view, args=arguments), form)
    assert response.status_code == 302
    assert "login" not in response.url
    return Post.objects.order_by("pk").last()


def results():
    return serialize_posts(PostsFilter("order:oldest", Guardian()).search())


def test_views_follow_at_a_sync(forum, ann):
    topic = add_topic(forum, ann, approved=True).topic
    type(topic).objects.update(views_count=5)
    call_command("sync")
    assert PostsFilter("topic_views:5", Guardian()).count() == 1


def test_a_topics_life_in_machinas_pages(forum, ann, root):
    in_forum = [forum.slug, forum.pk]
    first = submit(ann, "forum_conversation:topic_create", in_forum, subject="Kettles", content="It **leaks**")
    topic = [first.topic.slug, first.topic_id]
    assert shown(ann) == shown(root) == set()
    submit(root, "forum_moderation:approve_queued_post", [first.pk])
    (result,) = results()
    expected = {"topic_title": "Kettles", "username": "ann", "raw": "It **leaks**", "category_name": "Café"}
    assert expected.items() <= result.items()
    assert result["cooked"] == "<p>It <strong>leaks</strong></p>"

    # A visitor may type any name, so it must not make the post a member's.
    reply = submit(None, "forum_conversation:post_create", in_forum + topic, subject="Re", content="Hm", username="ann")
    assert shown(root) == {first.pk}
    submit(root, "forum_moderation:approve_queued_post", [reply.pk])
    assert [result["username"] for result in results()] == ["ann", None]

    edit = {"subject": "Re", "content": "Descale it", "attachment-TOTAL_FORMS": 0, "attachment-INITIAL_FORMS": 0}
    submit(root, "forum_conversation:post_update", [*in_forum, *topic, reply.pk], **edit)
    assert shown(query="keywords:descale") == {reply.pk}
    submit(root, "forum_moderation:topic_lock", topic)
    assert shown(query="status:closed") == {first.pk, reply.pk}
    submit(root, "forum_conversation:post_delete", [*in_forum, *topic, reply.pk])
    assert shown() == {first.pk}
    submit(root, "forum_moderation:topic_move", topic, forum=add_forum("Private").pk)
    assert (shown(ann), shown(root, "category:private status:open")) == (set(), {first.pk})
    submit(root, "forum_moderation:topic_delete", topic)
    assert shown(root) == set()


def test_a_topic_whose_first_post_loses_its_approval_leaves_with_its_replies(forum, ann):
    first = add_topic(forum, ann)
    reply = add_post(first.topic, ann)
    for approved, expected in [(False, set()), (True, {first.pk, reply.pk})]:
        first.approved = approved
        first.save()
        assert shown(ann) == expected


def test_deleting_a_user_or_a_forum_removes_its_posts(forum, ann, bob, root):
    first = add_topic(forum, ann)
    add_post(first.topic, bob)
    bob.delete()
    assert shown() == {first.pk}
    forum.delete()
    assert shown(root) == set()


def test_sync_catches_what_sends_no_signal(forum, ann):
    first, second = add_topic(forum, ann), add_topic(forum, ann)
    Post.objects.filter(pk=second.pk).update(approved=False)
    call_command("sync", verbosity=0)
    assert shown() == {first.pk}


def test_each_link_opens_the_page_that_holds_its_post(client, forum, ann):
    first = add_topic(forum, ann)
    waiting, *replies = [add_post(first.topic, ann, approved=number > 0) for number in range(4)]

    def check_links(count):
        assert len(results()) == count
        for result in results():
            assert result["post_url"].startswith("/board/forum/caf%C3%A9-")
            assert result["post_url"].endswith(f"#{result['id']}")
            assert f'<div id="{result["id"]}"' in client.get(result["post_url"]).text

    check_links(4)
    waiting.approved = True
    waiting.save()
    check_links(5)
    replies[0].delete()
    check_links(4)


def test_members_have_the_names_that_machina_shows(monkeypatch, forum):
    monkeypatch.setattr(machina_settings, "USER_DISPLAY_NAME_METHOD", "get_full_name")
    add_topic(forum, User.objects.create(username="ann@example.com", first_name="Ann", last_name="Lee"))
    add_topic(forum, nameless := User.objects.create(username="bob@example.com"))
    assert [result["username"] for result in results()] == ["Ann Lee", f"user{nameless.pk}"]


def test_another_markup_becomes_markdown_and_safe_html(monkeypatch, forum):
    monkeypatch.setattr(machina_settings, "MARKUP_LANGUAGE", None)
    monkeypatch.setattr("machina.models.fields.render_func", str)
    add_topic(forum, content='<p onclick="go()">It <b>leaks</b></p>')
    (result,) = results()
    assert (result["raw"], result["cooked"]) == ("It **leaks**", "<p>It <b>leaks</b></p>")


def test_a_post_or_a_changed_profile_does_not_work_out_the_rights_again(forum, ann):
    """machina saves the forum at every post, to count it."""
    topic = add_topic(forum, ann).topic
    with CaptureQueriesContext(connection) as queries:
        reply = add_post(topic, ann)
        ann.email = "ann@example.com"
        ann.save()
    assert reply.pk in shown()
    assert [query["sql"] for query in queries if "forum_permission" in query["sql"]] == []
