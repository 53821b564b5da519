import asyncio
import json
import re
import sys
import threading
import time

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.helpers import CASES, CONFORMANCE, ROOT, real_dump
from tests.reports.mock_model import citing, mock_model
from tests.workflows.helpers import until
from tests.workflows.processes import api_of, ended
from tests.workflows.web.editor_page import publish_run_and_open

pytestmark = pytest.mark.no_database

VISIBLE = CASES[0]["ids"]


@pytest.mark.full
def test_the_weekly_template_on_a_real_forum(cli):
    analysts = threading.Barrier(3)

    def answer(request):
        # No analyst is answered until all three are waiting.
        if "Write a weekly report" not in request.instructions:
            analysts.wait(timeout=90)
        return citing(request)

    cli("import_forum", real_dump("cardano"))
    with mock_model(answer, context_tokens=128_000) as server:
        cli("import_workflow", "weekly_ai_report", "--publish", **server.env)
        result = json.loads(
            cli("run_workflow", "Weekly AI post report", "--now", "2021-11-15", "--json", **server.env).stdout
        )
    week = {item["json"]["post"]["post_url"] for item in result["nodes"]["Posts"]["items"]}
    assert (len(week), len(server.requests)) == (88, 4)
    assert all(set(re.findall(r"post_url: (\S+)", request.prompt)) == week for request in server.requests[:3])
    (post,) = json.loads(cli("posts", "after:2022", "--format", "json").stdout)
    assert re.match(r"See \[this\]\(/t/.*\) and that\.\n\n---\n\nFrom 88 of 88 posts", post["raw"])


@pytest.mark.full
def test_a_finished_call_is_not_paid_for_again_and_cancelling_stops_the_rest(cli):
    gate = threading.Semaphore(2)
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    with mock_model(lambda request: gate.acquire(timeout=100) and citing(request), context_tokens=2_000) as server:
        cli.env |= server.env | {"POSTSFILTER_LLM_CONCURRENCY": "1"}
        command = ("research", "-tag:noise", "--goals", "Complaints")
        killed = cli.start(*command)
        until(lambda: len(server.requests) == 3)
        killed.kill()
        killed.communicate()
        gate.release(1_000)
        assert "See [this](/t/" in cli(*command).stdout
        prompts = [request.prompt for request in server.requests]
        assert [prompts.count(prompt) for prompt in prompts[:3]] == [1, 1, 2]

        while gate.acquire(blocking=False):
            pass
        with api_of(cli) as call:
            route = f"runs/{call('research/', {'goals': 'Again'})['id']}/"
            until(lambda: len(server.requests) == len(prompts) + 1)
            call(f"{route}cancel/", {})
            gate.release(1_000)
            time.sleep(1.5)
            assert (ended(call, route)["status"], len(server.requests)) == ("cancelled", len(prompts) + 1)


@pytest.fixture
def _with_model(cli):
    with mock_model() as server:
        cli.env |= server.env
        yield


@pytest.mark.browser
def test_from_the_gallery_to_the_created_topic(_with_model, workflow_site, page):  # noqa: PT019
    template = page.get_by_role("form", name="Weekly AI post report")
    template.get_by_label("Post it in").select_option("Development")
    template.get_by_role("button").click()
    token = page.locator("body").get_attribute("data-csrf-token")
    assert page.request.post(
        f"{workflow_site}/api/topics/", data={"title": "This week", "raw": "Hello"}, headers={"X-CSRFToken": token}
    ).ok
    publish_run_and_open(page)
    page.get_by_role("link", name="this", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("This week")


async def use_tools(transport, name, may_write, has_research):
    async with Client(transport) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return "Error: " * bool(result.is_error) + result.content[0].text

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert ("create_post" in tools, "research" in tools) == (may_write, has_research)
        assert all(
            field["description"] for tool in tools.values() for field in tool.input_schema["properties"].values()
        )
        seen, cursor = [], {}
        while cursor is not None:
            text = await call("list_posts", limit=50, **cursor)
            seen += map(int, re.findall(r"(?m)^Post (\d+) by", text))
            cursor = {"cursor": found[1]} if (found := re.search(r"(?m)^next_cursor: (\S+)", text)) else None
        assert sorted(seen) == sorted(VISIBLE[name])
        assert (
            json.loads(await call("count_posts"))["count"]
            == json.loads(await call("post_statistics"))["count"]
            == len(seen)
        )
        hidden = max(set(VISIBLE["ada"]) - set(seen))
        assert re.match("Error: .*Post not found", await call("get_post", post_id=hidden))
        assert f'"id":{seen[0]}' in await call("get_post", post_id=seen[0])
        assert "Did you mean category:?" in await call("count_posts", query="categroy:x")
        assert "assigned_to" not in await call("describe_filters")
        assert '"total":0' in await call("list_saved_filters")
        assert "No saved filter" in await call("run_saved_filter", name="nosuch")
        if has_research:
            assert f"{len(seen)} posts would be read" in await call("research", query="", goals="Why", dry_run=True)
        if may_write:
            made = json.loads(await call("create_post", title="New", raw="Text"))
            results = json.loads(await call("change_tags", topic_ids=[made["topic_id"], 999], add=["bug"]))
            assert [each["tags"] for each in results] == [["bug"], None]


def test_mcp_over_both_transports(cli):
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    stdio = StdioServerParameters(
        command=sys.executable, args=[str(ROOT / "manage.py"), "mcp", "--as", "kim"], env=cli.env
    )
    asyncio.run(use_tools(stdio, "kim", may_write=False, has_research=True))
    key = cli("token", "sam").stdout.strip()
    with cli.serving("--no-worker", POSTSFILTER_MCP_WRITES="on", POSTSFILTER_MCP_WIDER_AUDIENCE="on") as server:
        assert httpx2.post(f"{server.url}/mcp", json={}, timeout=60).status_code == 401
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60)
        asyncio.run(
            use_tools(
                streamable_http_client(f"{server.url}/mcp", http_client=http), "sam", may_write=True, has_research=False
            )
        )
