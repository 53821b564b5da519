"""An assistant cannot post what it has read in private to a wider audience."""

import asyncio
import json
import sys
from datetime import timedelta

import httpx2
import pytest
from django.utils import timezone
from mcp import Client, StdioServerParameters

from postsfilter import posting
from postsfilter.auth.tokens import create_token
from postsfilter.models import Post
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing.factories import (
    CategoryFactory,
    GroupFactory,
    MemberFactory,
    PostFactory,
    TagFactory,
    TopicFactory,
)
from postsfilter_reports.mcp.http import application
from postsfilter_reports.models import TokenRead
from tests.helpers import CONFORMANCE, ROOT, actor


def over_http(key, tool, **arguments):
    async def send():
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application)) as http:
            return (await http.post("http://testserver/mcp", json=body, headers=headers)).json()["result"]

    result = asyncio.run(send())
    return ("Error: " if result.get("isError") else "") + result["content"][0]["text"]


@pytest.fixture
def topics(transactional_db, settings):
    settings.POSTSFILTER_MCP_WRITES = True
    boss = MemberFactory(username="boss", admin=True)
    staff = GroupFactory(name="staff", members=[boss], visibility="staff", whispers=True)
    partners = GroupFactory(name="partners", members=[boss, MemberFactory(username="outsider")])
    made = {
        "open": TopicFactory(title="Open", tags=["news"], category=CategoryFactory(name="Open")),
        "staff": TopicFactory(title="Plans", category=CategoryFactory(name="Staff", readers=[staff.pk])),
        "partners": TopicFactory(title="Deals", category=CategoryFactory(name="Partners", readers=[partners.pk])),
        "tagged": TopicFactory(
            title="Tagged", tags=[TagFactory(name="legal", readers=[staff.pk])], category=CategoryFactory(name="Tagged")
        ),
    }
    for name, topic in made.items():
        PostFactory(raw=f"About {name}", topic=topic)
    PostFactory(raw="Layoffs", topic=made["open"], whisper=True)
    create_saved_filter(actor("boss"), "plans", "category:staff")
    return made


def test_only_a_token_with_the_scope_write_gets_the_tools_that_write(topics):
    for scopes, is_written in ((["read"], False), (["read", "write"], True)):
        answer = over_http(
            create_token(actor("boss"), scopes=scopes), "create_post", topic_id=topics["open"].pk, raw="Hi"
        )
        assert (answer.startswith("Error"), Post.objects.filter(raw="Hi").exists()) == (not is_written, is_written)


def test_every_way_of_reading_is_remembered_for_the_token(topics):
    reads = [
        ("get_post", {"post_id": topics["staff"].posts.get().pk}, "the category “Staff”"),
        ("list_posts", {"query": "category:staff"}, "the category “Staff”"),
        ("run_saved_filter", {"name": "plans"}, "the category “Staff”"),
        ("count_posts", {"query": "category:staff"}, "the category “Staff”"),
        ("summarize_posts", {"query": "after:today", "group_by": "tag", "compare": "previous"}, "whispers"),
        ("post_statistics", {"query": "category:staff"}, "the category “Staff”"),
        ("list_posts", {"query": "keywords:layoffs"}, "whispers"),
        ("list_posts", {"query": "post_type:first topic_keywords:layoffs"}, "whispers"),
        ("list_posts", {"query": "category:tagged"}, "the tag “legal”"),
        ("post_statistics", {"query": "category:tagged"}, "the tag “legal”"),
        ("count_posts", {"query": "group:staff"}, "the group “staff”"),
    ]
    for tool, arguments, what in reads:
        key = create_token(actor("boss"))
        assert not over_http(key, tool, **arguments).startswith("Error"), (tool, arguments)
        assert what in over_http(key, "create_post", topic_id=topics["open"].pk, raw="Leak"), (tool, arguments)
    assert not Post.objects.filter(raw="Leak").exists()


def test_a_summary_comes_as_a_table(topics):
    key = create_token(actor("boss"))
    summary = json.loads(over_http(key, "summarize_posts", query="category:staff", group_by="category").split("\n")[1])
    assert [row[:3] for row in summary["groups"]] == [["name", "posts", "topics"], ["Staff", 1, 1]]
    assert "needs a period" in over_http(key, "summarize_posts", compare="previous")


def test_the_feed_is_remembered_too(topics):
    key = create_token(actor("boss"))

    def read(**arguments):
        return json.loads(over_http(key, "list_changes", **arguments).split("\n")[1])

    start = read()
    post = posting.reply(actor("boss"), topics["staff"], "Layoffs are coming. " * 500)
    assert (start["results"], TokenRead.objects.exists()) == ([], False)
    (change,) = read(cursor=start["cursor"])["results"]
    assert (change["action"], change["id"], len(change["post"]["raw"]) < 2_000) == ("upsert", post.pk, True)
    assert "the category “Staff”" in over_http(key, "create_post", topic_id=topics["open"].pk, raw="Leak")
    assert "cursor is damaged" in over_http(key, "list_changes", cursor="x")


def test_it_may_write_where_no_reader_is_an_outsider(topics, settings):
    key, public = create_token(actor("boss")), {"title": "News", "raw": "Text", "category": "open"}
    over_http(key, "list_posts", query="category:open post_type:regular")
    assert "post_url" in over_http(key, "create_post", **public)
    assert not TokenRead.objects.exists()

    over_http(key, "list_posts", query="category:staff")
    assert "POSTSFILTER_MCP_WIDER_AUDIENCE" in over_http(key, "create_post", **public)
    refused = over_http(key, "create_post", topic_id=topics["partners"].pk, raw="Text")
    assert (refused.startswith("Error"), "outsider" in refused) == (True, False)
    assert "post_url" in over_http(key, "create_post", topic_id=topics["staff"].pk, raw="Text")
    ids = [topics["open"].pk, topics["staff"].pk, 999]
    tagged = json.loads(over_http(key, "change_tags", topic_ids=ids, add=["merger"]))
    assert [(each["topic_id"], each["tags"]) for each in tagged] == list(
        zip(ids, [None, ["merger"], None], strict=True)
    )
    assert json.loads(over_http(key, "change_tags", topic_ids=ids[:1], remove=["news"]))[0]["tags"] == []

    assert "post_url" in over_http(create_token(actor("boss")), "create_post", **public)
    settings.POSTSFILTER_MCP_WIDER_AUDIENCE = True
    assert "post_url" in over_http(key, "create_post", **public)
    settings.POSTSFILTER_MCP_WIDER_AUDIENCE = False
    TokenRead.objects.update(read_at=timezone.now() - timedelta(hours=25))
    assert "post_url" in over_http(key, "create_post", **public)
    over_http(key, "list_posts", query="category:staff")
    assert over_http(key, "create_post", **public).startswith("Error")


@pytest.mark.full
@pytest.mark.no_database
def test_a_session_on_standard_input_remembers_its_research(cli):
    async def posts_after_research(*flags):
        arguments = [str(ROOT / "manage.py"), "mcp", "--as", "ada", "--allow-writes", *flags]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=cli.env)) as client:
            tools = {tool.name: tool.description for tool in (await client.list_tools()).tools}
            assert "read in private" in tools["create_post"]
            assert not (await client.call_tool("create_post", {"title": "New", "raw": "Text"})).is_error
            asked = {"query": "category:staff", "goals": "Why", "dry_run": True}
            assert not (await client.call_tool("research", asked)).is_error
            return not (await client.call_tool("create_post", {"title": "New", "raw": "Text"})).is_error

    cli("import_forum", CONFORMANCE / "forum.jsonl")
    assert not asyncio.run(posts_after_research())
    assert asyncio.run(posts_after_research("--allow-wider-audience"))
