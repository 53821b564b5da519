"""In real Chromium: what the editor runs is what it shows, and a slip of the hand loses nothing."""

import json
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser import button
from tests.cli import Cli
from tests.helpers import CONFORMANCE
from tests.workflows.helpers import START, chain, giving, listing, new_topic, node
from tests.workflows.web.editor_page import add, card, stored

pytestmark = [pytest.mark.browser, pytest.mark.no_database]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("site"), None)
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving() as process:
        yield SimpleNamespace(url=process.url, password=password, cookies=[])


def log_in(page, server):
    page.get_by_label("Username").fill("boss")
    page.get_by_label("Password").fill(server.password)
    button(page, "Log in").click()


@pytest.fixture
def editor(server, page, request):
    """Opens a new workflow. Gives a function that calls the API under that workflow's route."""
    if not server.cookies:
        page.goto(f"{server.url}/workflows/")
        log_in(page, server)
        expect(page.get_by_role("heading", name="Workflows")).to_be_visible()
        server.cookies = page.context.cookies()
    page.context.add_cookies(server.cookies)

    def call(route, body=None):
        token = next(each["value"] for each in page.context.cookies() if "csrf" in each["name"])
        sent = {} if body is None else {"method": "POST", "data": json.dumps(body)}
        headers = {"X-CSRFToken": token, "Content-Type": "application/json"}
        return page.request.fetch(f"{server.url}/api/{route}", headers=headers, **sent).json()

    def open_new(*nodes, publish=False):
        number = call("workflows/", {"definition": chain(*nodes, name=request.node.name)})["id"]
        if publish:
            assert call(f"workflows/{number}/publish/", {})["version"] == 1
        page.goto(f"{server.url}/workflows/{number}/")
        expect(card(page, nodes[-1]["name"])).to_be_visible()
        return SimpleNamespace(
            call=lambda route="", body=None: call(f"workflows/{number}/{route}", body),
            runs=lambda: call(f"runs/?workflow_id={number}")["results"],
            items=lambda run, name: call(f"runs/{run['id']}/items/?node={name}")["results"],
        )

    return open_new


def another_tab(page):
    """Its console is not watched, as it logs each refusal."""
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(button(tab, "Test")).to_be_visible()
    return tab


@pytest.mark.full
def test_run_now_runs_once_and_says_which_version(editor, page):
    workflow = editor(giving({"a": 1}), publish=True)
    button(page, "Run now").dblclick(delay=100)
    expect(page.get_by_role("status")).to_contain_text("The run succeeded")
    assert len(workflow.runs()) == 1

    tab = another_tab(page)
    tab.route("**/runs/", lambda route: route.fetch() and route.fulfill(status=502, body="<h1>Oops</h1>"), times=1)
    button(tab, "Run now").click()
    expect(tab.get_by_role("alert")).to_contain_text("The server is not available just now")
    button(tab, "Run now").click()
    expect(tab.get_by_role("status")).to_contain_text("The run succeeded")
    assert len(workflow.runs()) == 2
    tab.close()

    page.get_by_label("Workflow name").fill("Mended")
    for choice, version in (("Run version 1", 1), ("Publish and run", 2)):
        button(page, "Run now").click()
        expect(page.get_by_role("dialog")).to_contain_text("not published")
        button(page, choice).click()
        expect(page.get_by_role("status")).to_contain_text(f"The run succeeded. It ran version {version}")
    button(page, "Restore version 1").click()
    assert stored(page)["name"] == "Mended"
    page.get_by_role("link", name="History").click()
    expect(page.locator('main a[href*="/workflows/runs/"]')).to_have_count(4)
    assert [run["version"] for run in workflow.runs()] == [2, 1, 1, 1]


@pytest.mark.full
def test_a_stale_tab_and_a_paused_workflow(editor, page):
    workflow = editor(START, publish=True)
    page.get_by_label("Workflow name").fill("Older")
    stored(page)
    stale = another_tab(page)
    page.get_by_label("Workflow name").fill("Newer")
    stored(page)
    for name in ("Test", "Pause", "Publish", "Run now"):
        button(stale, name).click()
        expect(button(stale, "Resume" if name == "Pause" else "Reload")).to_be_visible()
    assert (workflow.runs(), workflow.call()["version"]) == ([], 1)

    for choice, state, version in (("Cancel", "paused", 1), ("Publish and keep paused", "paused", 2)):
        button(page, "Publish").click()
        button(page, choice).click()
        expect(button(page, "Test")).to_be_enabled()
        assert (workflow.call()["state"], workflow.call()["version"]) == (state, version)
    page.get_by_label("Workflow name").fill("Newest")
    button(page, "Publish").click()
    button(page, "Publish and resume").click()
    expect(button(page, "Pause")).to_be_visible()


def test_running_a_post_created_workflow_names_the_post(editor, page, server):
    post = page.request.get(f"{server.url}/api/posts/?q=topic:4 order:oldest").json()["results"][0]
    workflow = editor(node("New", "trigger:post_created", query="topic:4 order:oldest"), publish=True)
    button(page, "Run now").click()
    expect(page.get_by_role("dialog")).to_contain_text(post["topic_title"])
    page.keyboard.press("Escape")
    expect(button(page, "Run now")).to_be_enabled()
    assert workflow.runs() == []
    page.get_by_label("Workflow name").fill("Changed")
    button(page, "Run now").click()
    button(page, "Publish and run").click()
    button(page, "Run on this post").dispatch_event("click", {"detail": 2})
    button(page, "Run on this post").click()
    expect(page.get_by_role("status")).to_contain_text("The run succeeded")
    assert workflow.items(*workflow.runs(), "New")[0]["json"]["post"]["id"] == post["id"]


def test_backspace_and_renaming(editor, page):
    template = "nodes.Old {{ {'a': {'b': 'nodes.Old'}}, nodes.Old.error }}{% for x in nodes['Old'].items %}{% endfor %}"
    code = "# nodes['Old']\nreturn {'a': f\"{nodes['Old']['error']}\", 'b': nodes.get(\"Old\"), 'c': 'Old' in nodes}"
    editor(
        giving({}, name="Old"),
        giving({}, name="Older"),
        node("Text", "template", template=template),
        node("Code", "code", code=code),
        new_topic(tags=['{{ f"{nodes.Old.error}" + str(nodes.Older.error) }}']),
    )
    card(page, "Old").click()
    page.get_by_label("Node", exact=True).get_by_role("heading").click()
    page.keyboard.press("Backspace")
    page.get_by_label("Name", exact=True).fill("New list")
    page.keyboard.press("Enter")
    page.keyboard.press("Backspace")
    expect(card(page, "New list")).to_be_visible()
    text, code, topic = (each["parameters"] for each in stored(page)["nodes"][3:])
    assert [text["template"], code["code"], *topic["tags"]] == [
        "nodes.Old {{ {'a': {'b': 'nodes.Old'}}, nodes[\"New list\"].error }}"
        "{% for x in nodes['New list'].items %}{% endfor %}",
        "# nodes['Old']\nreturn {'a': f\"{nodes['New list']['error']}\","
        " 'b': nodes.get(\"New list\"), 'c': 'New list' in nodes}",
        "{{ f\"{nodes['New list'].error}\" + str(nodes.Older.error) }}",
    ]
    card(page, "New list").click()
    page.keyboard.press("Backspace")
    expect(card(page, "Text")).to_contain_text("1 problem")


def test_fields_take_only_what_was_meant(editor, page):
    editor(listing(query="categroy:support"))
    expect(page.get_by_label("Add a node").get_by_role("button", name=re.compile(r"create\b", re.I))).to_have_text(
        ["Post: create", "Topic: create"]
    )
    card(page, "Posts").click()
    page.get_by_role("button", name="Use category").click()
    page.get_by_label("Created after, from a preset", exact=True).select_option("Last month")
    page.locator("summary").get_by_text("Scope").click()
    tags = page.get_by_role("combobox", name="Tags", exact=True)
    tags.fill("urg")
    page.keyboard.press("Tab")
    button(page, "Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("“urg” has not been added")
    tags.fill("urgent")
    page.keyboard.press("Tab")
    expect(button(page, "Remove urgent")).to_be_visible()

    page.locator("summary").get_by_text("If it fails").click()
    page.get_by_label("Retries", exact=True).fill("three")
    page.get_by_label("Created before", exact=True).fill("@now")
    expect(page.get_by_label("Node", exact=True)).to_contain_text("Retries takes a whole number from 0 to 10")
    expect(page.locator("[data-query]")).to_contain_text("last month")
    assert stored(page)["nodes"][1]["parameters"] == {
        "operation": "list",
        "query": "category:support",
        "created_after": "last month",
        "created_before": "@now",
        "tags": ["urgent"],
    }


@pytest.mark.full
def test_failures_are_foreseen_and_name_their_control(editor, page):
    editor(listing(categories=["staff"]), new_topic())
    expect(card(page, "Report")).to_contain_text("1 warning")
    button(page, "Publish").click()
    expect(page.get_by_label("Publishing")).to_contain_text(re.compile("will fail.*“Staff”.*“Allow wider audience”"))
    button(page, "Test").click()
    expect(page.get_by_role("status")).to_contain_text("“Allow wider audience”")
    card(page, "Report").click()
    expect(page.get_by_label("Result")).to_contain_text("“Allow wider audience”")
    expect(page.locator("main")).not_to_contain_text("allow_wider_audience")


@pytest.mark.full
def test_what_the_editor_suggests_runs_when_nothing_matches(editor, page):
    editor(listing(actor_username="anonymous", max_results=1))
    button(page, "Test").click()
    expect(page.get_by_role("status")).to_contain_text("No action ran in this test")
    card(page, "Posts").click()
    page.get_by_label("Created after", exact=True).fill("2999")
    add(page, "template")
    suggested = page.locator("[data-parameter=template] .cm-placeholder").text_content()
    page.get_by_role("textbox", name="Template").fill(suggested)
    page.get_by_role("textbox", name="Template").press_sequentially("{{ topic_tit")
    page.get_by_role("option", name="nodes.Posts.items[0].json.post.topic_title").click()
    add(page, "topic create")
    page.get_by_role("textbox", name="Title").fill("Nothing new")
    button(page, "Test").click()
    expect(card(page, "Posts")).to_contain_text("0 items")
    expect(card(page, "Topic")).to_contain_text("1 item")


def test_an_ended_session_and_a_typed_secret_lose_no_other_work(editor, page, server):
    editor(node("Send", "http_request", url="https://example.org/"))
    tab = another_tab(page)
    card(tab, "Send").click()
    page.expected_statuses.add(401)
    page.context.clear_cookies()
    tab.get_by_role("textbox", name="URL").fill("https://ann:hunter2@example.org/new")
    tab.get_by_role("alert").get_by_role("link", name="Log in again").click()
    log_in(tab, server)
    card(tab, "Send").click()
    expect(tab.locator("[data-parameter=url]")).to_contain_text("A password or key that is typed here is not kept")
    assert stored(tab)["nodes"][1]["parameters"] == {"url": "https://ann:[secret-removed]@example.org/new"}
