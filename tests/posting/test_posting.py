import re

import pytest
from django.contrib.auth.models import User

from postsfilter import Guardian, InvalidInput, NotAllowed, NotFound, posting
from postsfilter.models import FIRST_LOCAL_ID, Category, Forum, Post, Tag, Topic
from tests.helpers import actor, ids

pytestmark = pytest.mark.usefixtures("forum")


@pytest.fixture
def first(forum):
    return posting.create_topic(
        actor("sam"), " Quokka \n sighting ", "A **wombat**", category="support/bugs", tags=["BUG"]
    )


def test_create_topic(first):
    assert min(first.pk, first.topic_id) >= FIRST_LOCAL_ID
    assert (first.topic.title, first.cooked) == ("Quokka sighting", "<p>A <strong>wombat</strong></p>\n")
    assert ids("keywords:quokka keywords:wombat category:=2 tag:bug username:sam status:noreplies") == [first.pk]


def test_counters_follow_replies_and_deletions(first):
    def state():
        topic = Topic.objects.get(pk=first.topic_id)
        return topic.reply_count, topic.participant_count

    whisper = posting.reply(actor("lee"), first.topic, "Psst", whisper=True)
    assert state() == (0, 1)
    answer = posting.reply(actor("kim"), first.topic, "Hello", reply_to=1)
    assert (whisper.number, answer.number, state()) == (2, 3, (1, 2))
    assert answer.topic.last_activity_at == answer.created_at
    posting.delete_post(actor("kim"), answer)
    assert state() == (0, 1)
    assert posting.reply(actor("kim"), first.topic, "Again").number == 4


def test_a_reply_to_a_whisper_is_a_whisper(first):
    posting.reply(actor("lee"), first.topic, "Psst", whisper=True)
    assert posting.reply(actor("ada"), first.topic, "Yes", reply_to=2).whisper
    for number in (2, 99, 2**70):
        with pytest.raises(NotFound):
            posting.reply(actor("kim"), first.topic, "What?", reply_to=number)


def test_editing_keeps_the_index_true(first):
    edited = posting.edit_post(actor("sam"), first, "A numbat", title="Bilby sighting")
    assert edited.updated_at > edited.created_at
    assert ids("keywords:wombat,quokka") == []
    assert ids("keywords:numbat keywords:bilby") == [first.pk]


def test_deleting_the_first_post_deletes_the_topic(first):
    posting.reply(actor("kim"), first.topic, "Hello")
    with pytest.raises(NotAllowed):
        posting.delete_post(actor("sam"), first)
    posting.delete_post(actor("mod"), first)
    assert ids(f"topic:{first.topic_id}", "ada") == []


def test_a_hidden_first_post_does_not_let_its_author_delete_others_replies(first):
    Post.objects.filter(pk=first.pk).update(hidden=True)
    posting.reply(actor("kim"), first.topic, "Hello")
    with pytest.raises(NotAllowed):
        posting.delete_post(actor("sam"), first)


@pytest.mark.parametrize(
    "raw",
    [
        "[a]: /" + "x" * 20_000 + "\n\n" + "[a] " * 5000,
        ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 20,
        "<ul><li>" * 25_000,
        f'<a href="/{"x" * 20_000}">open' + "\n\nx" * 5000,
    ],
    ids=range(4),
)
def test_markup_that_is_ruinous_to_render_is_refused(first, raw):
    with pytest.raises(InvalidInput):
        posting.reply(actor("sam"), first.topic, raw)


def test_a_long_ordinary_post_is_not(first):
    section = "## Part\n\n- a [link](https://example.org) and **bold** `<T>`\n\n|a|b|\n|-|-|\n|1|2|\n\n"
    assert posting.reply(actor("sam"), first.topic, section * 2000).cooked.count("<table>") == 2000


def test_close_and_reopen(first):
    posting.close_topic(actor("mod"), first.topic, "duplicate")
    assert first.pk in ids("status:closed close_reason:duplicate")
    with pytest.raises(NotAllowed, match="closed"):
        posting.reply(actor("sam"), first.topic, "But")
    posting.reply(actor("mod"), first.topic, "See the other topic")
    posting.reopen_topic(actor("mod"), first.topic)
    assert first.pk in ids("status:open close_reason:reopened")


def test_tags(first):
    sam, ada = actor("sam"), actor("ada")
    assert posting.tag_topic(ada, first.topic, add=["legal-hold", "New", "new"], remove=["bug"]) == [
        "New",
        "legal-hold",
    ]
    assert posting.tag_topic(sam, first.topic, add=["noise"], replace=["urgent"]) == ["urgent"]
    assert posting.tag_topic(ada, first.topic) == ["legal-hold", "urgent"]
    for name in ("legal-hold", "nosuch"):
        for change in ("add", "remove"):
            with pytest.raises(InvalidInput, match=f"No tag is called “{name}”"):
                posting.tag_topic(sam, first.topic, **{change: [name]})


@pytest.mark.parametrize(
    ("name", "error", "write"),
    [
        ("anonymous", NotAllowed, lambda who, post: posting.reply(who, post.topic, "Text")),
        ("logged_in", NotAllowed, lambda who, post: posting.create_topic(who, "Title", "Text")),
        ("kim", NotAllowed, lambda who, post: posting.edit_post(who, post, "Text")),
        ("kim", NotAllowed, lambda who, post: posting.delete_post(who, post)),
        ("kim", NotAllowed, lambda who, post: posting.tag_topic(who, post.topic, add=["urgent"])),
        ("sam", NotAllowed, lambda who, post: posting.close_topic(who, post.topic)),
        ("sam", NotAllowed, lambda who, post: posting.reopen_topic(who, post.topic)),
        ("mod", NotAllowed, lambda who, post: posting.reply(who, post.topic, "Text", whisper=True)),
        ("sam", NotFound, lambda who, post: posting.create_topic(who, "Title", "Text", category="staff")),
        ("sam", InvalidInput, lambda who, post: posting.create_topic(who, "Title", "Text", category="bugs")),
        ("sam", InvalidInput, lambda who, post: posting.create_topic(who, "Title", "Text", tags=["nosuch"])),
        ("ada", InvalidInput, lambda who, post: posting.create_topic(who, "Title", "Text", tags="bug")),
        ("sam", InvalidInput, lambda who, post: posting.create_topic(who, "T" * 501, "Text")),
        ("sam", InvalidInput, lambda who, post: posting.reply(who, post.topic, " \n")),
        ("sam", InvalidInput, lambda who, post: posting.reply(who, post.topic, "a\0")),
        ("sam", InvalidInput, lambda who, post: posting.reply(who, post.topic, "a" * 200_001)),
        ("mod", InvalidInput, lambda who, post: posting.close_topic(who, post.topic, "bored")),
    ],
)
def test_a_refused_write_changes_nothing(first, name, error, write):
    def everything():
        return [list(model.objects.order_by("id").values()) for model in (Topic, Post, Tag)]

    before = everything()
    with pytest.raises(error):
        write(actor(name), first)
    assert everything() == before


def test_writers(first):
    Category.objects.filter(pk=2).update(writers=[4])
    for name in ("sam", "mod"):
        with pytest.raises(NotAllowed):
            posting.reply(actor(name), first.topic, "Text")
    assert [posting.reply(actor(name), first.topic, "Text").number for name in ("kim", "system")] == [2, 3]


def test_a_login_gets_a_member_of_its_own(first):
    Forum.objects.update(login_required=True)
    guardian = Guardian(User.objects.create(username="ada"))
    posts = [posting.reply(guardian, first.topic, "Text") for _ in range(2)]
    assert {post.author.username for post in posts} == {"ada-2"}
    assert not guardian.is_admin


@pytest.mark.parametrize(("field", "name"), [("username", "jane.doe@example.org"), ("first_name", "5550100")])
def test_no_part_of_an_address_or_number_becomes_a_name(first, monkeypatch, field, name):
    monkeypatch.setattr(User, "USERNAME_FIELD", field)
    post = posting.reply(Guardian(User.objects.create(**{field: name})), first.topic, "Text")
    assert re.fullmatch("member-[0-9a-f]{6}", post.author.username)


def test_hiding(first):
    post = posting.reply(actor("kim"), first.topic, "A numbat")
    with pytest.raises(NotAllowed):
        posting.set_hidden(actor("kim"), post, True)
    with pytest.raises(InvalidInput):
        posting.set_hidden(actor("mod"), post, "false")
    assert posting.set_hidden(actor("mod"), post, True).topic.reply_count == 0
    assert [ids("keywords:numbat", name) for name in ("sam", "kim", "mod")] == [[], [post.pk], [post.pk]]
    with pytest.raises(NotFound):
        posting.set_hidden(actor("sam"), post, False)
    assert posting.set_hidden(actor("mod"), post, False).topic.reply_count == 1
    assert ids("keywords:numbat") == [post.pk]


def test_likes(first):
    with pytest.raises(NotAllowed):
        posting.set_likes(actor("mod"), first, 1)
    for count in (-1, 2**63, 1.5, True, "1"):
        with pytest.raises(InvalidInput):
            posting.set_likes(actor("system"), first, count)
    liked = posting.set_likes(actor("system"), first, 9_000)
    assert (liked.topic.most_likes, liked.updated_at) == (9_000, first.updated_at)
    assert ids("likes:9000") == [first.pk]


@pytest.mark.parametrize(
    ("raw", "cooked"),
    [
        ("<script>alert(1)</script>", "&lt;script&gt;alert(1)&lt;/script&gt;"),
        ("A List<String>", "<p>A List&lt;String&gt;</p>\n"),
        ('<img src="x" onerror="alert(1)">', '<img src="x">'),
        (
            '<a href="javascript:alert(1)" style="color:red">x</a>',
            '<p><a rel="nofollow noopener noreferrer">x</a></p>\n',
        ),
        ('<code class="modal language-c++">x</code>', '<p><code class="language-c++">x</code></p>\n'),
        ("```python\n1 < 2\n```", '<pre><code class="language-python">1 &lt; 2\n</code></pre>\n'),
    ],
)
def test_cooked_is_sanitised(first, raw, cooked):
    assert posting.reply(actor("sam"), first.topic, raw).cooked == cooked
