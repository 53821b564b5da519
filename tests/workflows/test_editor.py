"""The editor, in real Chromium."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.helpers import CONFORMANCE
from tests.workflows.helpers import chain, giving

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)


@pytest.fixture
def site(cli, page):
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving() as server:
        page.goto(f"{server.url}/workflows/")
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("heading", name="Workflows")).to_be_visible()
        yield server.url


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def card(page, name):
    return page.locator(f'.react-flow__node[data-id="{name}"]')


def add(page, search):
    page.get_by_label("Search nodes").fill(search)
    page.keyboard.press("Enter")


def pick(page, label, typed, option):
    page.get_by_role("combobox", name=label, exact=True).fill(typed)
    expect(page.get_by_role("listbox")).to_have_attribute("aria-busy", "false")
    page.get_by_role("listbox").get_by_role("option", name=option).first.click()


def stored(page):
    expect(page.locator("[data-saving]")).to_have_text("Saved")
    return page.request.get(page.url.replace("/workflows/", "/api/workflows/")).json()["definition"]


def assert_accessible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_timeout(100)
        violations = [
            each for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
        ]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == [], scheme


def publish_run_and_open(page):
    button(page, "Publish").click()
    button(page, "Run now").click()
    expect(page.get_by_role("status")).to_contain_text("The run succeeded")
    page.get_by_role("link", name="See every item").click()
    page.wait_for_url("**/runs/*/")
    page.get_by_text("As a table").last.click()
    expect(page.get_by_role("columnheader", name="topic.title")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Open the post that it made").click()


def set_every_control_of_the_list(page):
    for group in (
        "Scope",
        "Post type",
        "Status",
        "Text search",
        "More filters",
        "Ordering",
        "Limits",
        "Actor",
        "Advanced",
    ):
        page.locator("summary").get_by_text(group, exact=True).click()
    page.get_by_label("Created after, from a calendar", exact=True).fill("2025-01-01")
    for label, text in {
        "Created before": "@now",
        "Topic created after": "20 years ago",
        "Topic created before": "2030",
        "Max results": "50",
        "Offset": "0",
        "Memory cap (MB)": "0.5",
    }.items():
        page.get_by_label(label, exact=True).press_sequentially(text)
    for label, typed, option in [
        ("Categories", "", "Support"),
        ("Categories", "bugs", "Development › Bugs"),
        ("Exclude categories", "caf", "Café"),
        ("Tags", "b", "bug"),
        ("Exclude tags", "noi", "noise"),
        ("Topics", "4", "(#4)"),
        ("Groups", "cus", "customers"),
        ("Solved", "y", "yes"),
        ("Solved", "n", "no"),
        ("Assigned to", "no", "nobody"),
        ("Actor", "mo", "mod"),
    ]:
        page.get_by_role("combobox", name=label, exact=True).click()
        pick(page, label, typed, option)
    page.get_by_role("combobox", name="Usernames").fill("sa")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["sam"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    for label in ("Keywords", "Topic keywords"):
        page.get_by_role("combobox", name=label, exact=True).fill("upload")
        page.keyboard.press("Enter")
    for label in ("Include subcategories", "Include raw", "Include cooked", "Open", "Closed"):
        page.get_by_label(label, exact=True).click()
    page.get_by_label("Post type").select_option("all")
    page.get_by_label("Order", exact=True).select_option("likes")
    page.get_by_role("textbox", name="Query").press_sequentially("likes:>=0 OR tag:urgent")


def assert_preview_counts_as_the_api(page, site, query_part):
    expect(page.locator("[data-query]")).to_contain_text(query_part)
    expect(page.get_by_label("Preview")).to_have_attribute("aria-busy", "false")
    asked = {"q": page.locator("[data-query]").inner_text(), "as": "mod"}
    count = page.request.get(f"{site}/api/posts/count/", params=asked).json()["count"]
    expect(page.locator("[data-matches]")).to_have_text(str(count))
    return count


def test_build_a_report_from_nothing(site, page):
    assert_accessible(page)
    button(page, "New workflow").click()
    button(page, "Schedule").click()
    page.get_by_label("Repeat").select_option("daily")
    page.get_by_label("At", exact=True).fill("07:30")
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    expect(page.get_by_label("Preview").get_by_role("listitem")).to_have_text([re.compile("07:30")] * 5)

    add(page, "post list")
    expect(page.get_by_label("Preview")).to_contain_text("This includes restricted content")
    set_every_control_of_the_list(page)
    assert_preview_counts_as_the_api(page, site, "(likes:>=0 OR tag:urgent)")
    assert_accessible(page)
    types = page.request.get(f"{site}/api/node-types/").json()["results"]
    every = next(each for each in types if each["type"] == "action:post")["operations"][0]["schema"]["properties"]
    assert stored(page)["nodes"][1]["parameters"].keys() == {"operation", *every}

    for label in ("Topics", "Groups", "Usernames", "Keywords", "Topic keywords", "Tags", "Assigned to"):
        page.get_by_role("combobox", name=label, exact=True).press("Backspace")
    count = assert_preview_counts_as_the_api(page, site, "-tags:noise status:")
    button(page, "Test up to here").click()
    expect(card(page, "Posts")).to_contain_text(f"{count} items")
    assert 1 < count <= 50

    add(page, "template")
    expect(card(page, "Template")).to_contain_text("1 problem")
    page.get_by_role("textbox", name="Template").click()
    page.keyboard.type("{{ len(items) }} posts, first {{ topic_tit")
    page.get_by_role("option", name="nodes.Posts.items[0].json.post.topic_title").click()

    add(page, "topic create")
    button(page, "Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("It cannot be published yet")
    expect(page.locator("[data-parameter=title]")).to_contain_text("This is required")
    pick(page, "Category", "staff", "Staff")
    page.get_by_role("textbox", name="Title").press_sequentially("Support on {{ run.date }}")
    page.reload()
    card(page, "Topic").click()
    expect(page.get_by_role("textbox", name="Title")).to_have_text("Support on {{ run.date }}")
    publish_run_and_open(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Support on 20")
    expect(page.locator(".cooked")).to_contain_text(re.compile(rf"{count} posts, first \w"))


def test_start_from_the_weekly_digest(site, page):
    template = page.get_by_role("form", name="Weekly digest")
    template.get_by_label("Post it in").select_option("Development")
    template.get_by_role("button").click()
    card(page, "Posts").click()
    page.get_by_label("Created after", exact=True).fill("2026-06-01")
    expect(page.locator("[data-query]")).to_contain_text("2026-06-01")
    button(page, "Test").click()
    expect(page.locator(".node-card[data-status=success]")).to_have_count(5)
    assert page.request.get(f"{site}/api/posts/count/?keywords=digest").json() == {"count": 0}
    publish_run_and_open(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Weekly digest")
    expect(page.locator(".cooked")).to_contain_text("Most liked")


def test_the_canvas_versions_and_a_stale_tab(site, page, tmp_path):
    (tmp_path / "flow.json").write_text(json.dumps(chain(giving({"a": 1}))))
    page.get_by_text("Import", exact=True).click()
    page.get_by_label("JSON file").set_input_files(tmp_path / "flow.json")
    button(page, "Import as a draft").click()
    button(page, "Publish").click()
    card(page, "Start").click()
    add(page, "merge")
    page.wait_for_timeout(300)
    card(page, "Given").locator(".source").drag_to(card(page, "Merge").locator(".target"))
    expect(page.locator(".react-flow__edge")).to_have_count(3)
    before = stored(page)["nodes"][2]["position"]
    box = card(page, "Merge").bounding_box()
    page.mouse.move(box["x"] + 40, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 20, box["y"] + 140, steps=5)
    page.mouse.up()
    assert stored(page)["nodes"][2]["position"][1] > before[1] + 50

    card(page, "Merge").press("Delete")
    expect(page.locator(".react-flow__edge")).to_have_count(1)
    for undo_or_redo, edges in (("ControlOrMeta+z", 3), ("ControlOrMeta+Shift+z", 1), ("ControlOrMeta+z", 3)):
        page.keyboard.press(undo_or_redo)
        expect(page.locator(".react-flow__edge")).to_have_count(edges)
    button(page, "Tidy").click()
    heights = [each["position"][1] for each in stored(page)["nodes"]]
    assert heights == sorted(set(heights))

    page.locator(".react-flow__pane").click(position={"x": 5, "y": 5})
    button(page, "Restore version 1").click()
    assert len(stored(page)["nodes"]) == 2
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()

    stale = page.context.new_page()
    stale.goto(page.url)
    expect(card(stale, "Start")).to_be_visible()
    page.get_by_label("Workflow name").fill("Newer")
    assert stored(page)["name"] == "Newer"
    stale.get_by_label("Workflow name").fill("Stale")
    expect(stale.get_by_role("alert")).to_contain_text("saved elsewhere")
    stale.once("dialog", lambda dialog: dialog.accept())
    button(stale, "Reload").click()
    expect(stale.get_by_label("Workflow name")).to_have_value("Newer")
    button(stale, "Use mine instead").click()
    assert stored(stale)["name"] == "Stale"
    button(stale, "Undo").click()
    assert stored(stale)["name"] == "Newer"

    page.goto(f"{site}/workflows/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert json.loads(download.value.path().read_text())["name"] == "Newer"
    button(page, "Duplicate").click()
    expect(page.get_by_label("Workflow name")).to_have_value("Newer 2")
    page.goto(f"{site}/workflows/")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").first.click()
    expect(button(page, "Delete")).to_have_count(1)

    page.goto(f"{site}/?q=tag:bug")
    count = page.locator("#count").inner_text().split()[0]
    button(page, "Use in a workflow").click()
    card(page, "Posts").click()
    expect(page.locator("[data-matches]")).to_have_text(count)
