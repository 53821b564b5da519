from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter import PostsFilter
from postsfilter.models import Group, Member, Topic
from postsfilter.testing.factories import CategoryFactory, MemberFactory, PostFactory, TopicFactory
from postsfilter.web import explorer
from postsfilter.web.examples import list_examples
from tests import naive_model as naive
from tests.helpers import actor, browser_client, ids

pytestmark = pytest.mark.usefixtures("forum")


def test_the_switch_holds_across_pages_controls_and_facets(monkeypatch):
    monkeypatch.setattr(explorer, "PAGE_SIZE", 4)
    client = browser_client("sam")
    expected = list(dict.fromkeys(naive.POSTS[post_id]["topic"] for post_id in ids("", "sam")))
    link, shown = client.get("/").context["topics_link"], []
    while link:
        response = client.get(link)
        assert f">{len(expected)} topics<" in response.text
        shown += [post["topic_id"] for post in response.context["posts"]]
        link = response.context["next_link"]
    assert shown == expected
    assert "show=topics" in response.context["stats"]["facets"]["Tags"][0]["link"]
    assert client.get("/", {"show": "topics", "was_order": "", "set_tag": "bug"}).url == "/?q=tag%3Abug&show=topics"
    assert f">{len(expected)} topics<" in client.get("/totals/count/?show=topics").text
    assert 'id="total"' not in client.get("/totals/stats/?show=topics").text
    assert client.get("/?show=tags").status_code == 400


def test_saving_and_exporting_use_the_query_that_ran():
    client = browser_client("ada")
    response = client.get("/", {"q": "the zebra"})
    query = response.context["query_text"]
    assert "keywords:zebra" in query
    assert [post["id"] for post in response.context["posts"]] == ids(query, "ada")[: explorer.PAGE_SIZE] != []
    assert 'name="query" value="the zebra"' not in response.text
    exported = client.get(response.context["export_links"]["JSON Lines"]).getvalue()
    assert exported == client.get("/export/", {"q": query, "format": "jsonl"}).getvalue() != b""
    emptied = {"q": "keywords:zebra tag:bug order:relevance", "was_keywords": "zebra"}
    assert client.get("/", emptied | {"was_order": "relevance", "set_order": "relevance"}).url == "/?q=tag%3Abug"
    assert client.get("/", {"q": "zebra catgory:support"}).status_code == 400


@pytest.fixture
def threads():
    """Topics by title, each of whose posts is three days old."""
    asker, peer, regular = MemberFactory.create_batch(3)
    staff = Group.objects.get(name="staff").members.first()
    authors = {"alone": [asker], "peer": [asker, peer], "regular": [asker, regular], "staff": [asker, staff]}
    authors["asked again"] = [asker, staff, asker]
    written = timezone.now() - timedelta(days=3)
    for title, members in authors.items():
        topic = TopicFactory(title=title)
        for member in members:
            PostFactory(topic=topic, author=member, created_at=written, like_count=int(member in (regular, staff)))
    return Topic.objects.filter(title__in=authors)


def answers(topics):
    found = {}
    for example in list_examples(actor("ada"))[:2]:
        matches = PostsFilter(str(example.query), actor("ada")).search().filter(topic__in=topics)
        found[example.label] = set(matches.values_list("topic__title", flat=True))
    return found


def test_the_queues_with_staff(threads):
    assert answers(threads) == {
        "Unanswered by staff": {"alone", "peer", "regular"},
        "Waiting on us": {"alone", "peer", "regular", "asked again"},
    }


def test_the_queues_without_staff(threads):
    Group.objects.update(deleted=True)
    assert answers(threads) == {"No reply from anyone": {"alone"}, "Waiting for a good answer": {"peer"}}
    client = browser_client("sam")
    pages = [client.get(link) for link in client.get("/").context["examples"].values()]
    assert [(page.status_code, page.context["warnings"]) for page in pages] == [(200, [])] * 3


@pytest.mark.parametrize(("days_ago", "label"), [(0, "This week’s newcomers"), (8, "The latest newcomers")])
def test_newcomers_are_those_of_the_forums_last_week(days_ago, label):
    written = timezone.now() - timedelta(days=days_ago)
    newcomer = PostFactory(author=MemberFactory(), created_at=written)
    PostFactory(author=Member.objects.get(username="sam"), created_at=written)
    example = list_examples(actor("sam"))[2]
    assert (example.label, list(PostsFilter(str(example.query), actor("sam")).search())) == (label, [newcomer])


@pytest.mark.parametrize("title", ["Why does my quokka hop?", 'tag:quokka) -quokka "hop* OR order:oldest'])
def test_a_topic_links_to_its_likely_duplicates(title):
    asked = PostFactory(topic__title=title, raw="Help.")
    near, nearest = (PostFactory(topic__title=each, raw="Help.") for each in ("Quokka food", "Quokka hops"))
    PostFactory(topic__title="Quokka hops", topic__category=CategoryFactory(readers=[]))
    client = browser_client("sam")
    page = client.get(asked.forum_path)
    assert "Find duplicates" in page.text
    found = client.get(page.context["duplicates_link"]).context
    assert ([post["id"] for post in found["posts"]], found["warnings"]) == ([nearest.pk, near.pk], [])


def test_a_title_without_words_has_no_duplicates_to_find():
    assert "Find duplicates" not in browser_client("sam").get(PostFactory(topic__title="Why???").forum_path).text


def test_no_reply_from_named_members(threads):
    peer = threads.get(title="peer").posts.get(number=2).author
    form = {"q": "", "show": "topics", "was_order": "", "set_no_reply_from": f"staff, {peer.username}"}
    query = browser_client("ada").get("/", form, follow=True).context["query_text"]
    matches = PostsFilter(query, actor("ada")).search().filter(topic__in=threads)
    assert set(matches.values_list("topic__title", flat=True)) == {"alone", "regular"}
