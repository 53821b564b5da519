"""The editor, in real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, button
from tests.workflows.helpers import chain, giving
from tests.workflows.web.editor_page import add, card, publish_run_and_open, stored

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)


def pick(page, label, typed, option):
    page.get_by_role("combobox", name=label, exact=True).fill(typed)
    expect(page.get_by_role("listbox")).to_have_attribute("aria-busy", "false")
    page.get_by_role("listbox").get_by_role("option", name=option).first.click()


def set_every_control_of_the_list(page):
    for group in (
        "Scope",
        "Post type",
        "Status",
        "Text search",
        "Content",
        "Counts",
        "Other posts",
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
        "Participants": ">=0",
        "Topic likes": ">=0",
        "Topic views": ">=0",
        "Trust level": ">=0",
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
        ("Mentions", "mo", "mod"),
        ("Actor", "mo", "mod"),
    ]:
        page.get_by_role("combobox", name=label, exact=True).click()
        pick(page, label, typed, option)
    page.get_by_role("combobox", name="Usernames").fill("sa")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["sam"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    for label in ("Keywords", "Topic keywords", "Title keywords", "Exact text", "Links to"):
        page.get_by_role("combobox", name=label, exact=True).fill("github.com" if label == "Links to" else "upload")
        page.keyboard.press("Enter")
    for label in ("Topic has", "Topic first", "Topic last", "Author has"):
        page.get_by_role("textbox", name=label).press_sequentially("likes:>=0")
    page.get_by_label("Automated").select_option("no")
    for label in ("Include subcategories", "Include raw", "Include cooked", "Link", "Open", "Closed"):
        page.get_by_label(label, exact=True).click()
    page.get_by_label("One per topic").check()
    page.get_by_label("Post type").select_option("all")
    page.get_by_label("Order", exact=True).select_option("likes")
    page.get_by_role("textbox", name="Query").press_sequentially("likes:>=0 OR tag:urgent")


def assert_preview_counts_as_the_api(page, workflow_site, query_part):
    expect(page.locator("[data-query]")).to_contain_text(query_part)
    expect(page.get_by_label("Preview")).to_have_attribute("aria-busy", "false")
    asked = {"q": page.locator("[data-query]").inner_text(), "as": "mod"}
    count = page.request.get(f"{workflow_site}/api/posts/count/", params=asked).json()["count"]
    expect(page.locator("[data-matches]")).to_have_text(str(count))
    return count


def test_build_a_report_from_nothing(workflow_site, page):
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
    assert_preview_counts_as_the_api(page, workflow_site, "(likes:>=0 OR tag:urgent)")
    assert_accessible(page)
    # These come after the preview, because this site has no index of meaning.
    page.locator("summary").get_by_text("Search by meaning", exact=True).click()
    page.get_by_label("About", exact=True).fill("uploads fail")
    page.get_by_role("combobox", name="Similar to", exact=True).fill("4")
    page.keyboard.press("Enter")
    types = page.request.get(f"{workflow_site}/api/node-types/").json()["results"]
    every = next(each for each in types if each["type"] == "action:post")["operations"][0]["schema"]["properties"]
    assert stored(page)["nodes"][1]["parameters"].keys() == {"operation", *every}

    for label in ("Topics", "Groups", "Usernames", "Keywords", "Topic keywords", "Tags", "Assigned to"):
        page.get_by_role("combobox", name=label, exact=True).press("Backspace")
    for label in ("Title keywords", "Exact text", "Links to", "Mentions", "Similar to"):
        page.get_by_role("combobox", name=label, exact=True).press("Backspace")
    for label in ("Topic views", "Trust level", "About"):
        page.get_by_label(label, exact=True).fill("")
    page.get_by_label("Link", exact=True).click()
    page.get_by_label("One per topic").uncheck()
    count = assert_preview_counts_as_the_api(page, workflow_site, "-tags:noise status:")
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


@pytest.mark.full
def test_start_from_the_weekly_digest(workflow_site, page):
    template = page.get_by_role("form", name="Weekly digest")
    template.get_by_label("Post it in").select_option("Development")
    template.get_by_role("button").click()
    card(page, "Posts").click()
    page.get_by_label("Created after", exact=True).fill("2026-06-01")
    expect(page.locator("[data-query]")).to_contain_text("2026-06-01")
    button(page, "Test").click()
    expect(page.locator(".node-card[data-status=success]")).to_have_count(5)
    assert page.request.get(f"{workflow_site}/api/posts/count/?keywords=digest").json() == {"count": 0}
    publish_run_and_open(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Weekly digest")
    expect(page.locator(".cooked")).to_contain_text("Most liked")


@pytest.mark.full
def test_the_canvas_versions_and_a_stale_tab(workflow_site, page, tmp_path):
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

    page.goto(f"{workflow_site}/workflows/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert json.loads(download.value.path().read_text())["name"] == "Newer"
    button(page, "Duplicate").click()
    expect(page.get_by_label("Workflow name")).to_have_value("Newer 2")
    page.goto(f"{workflow_site}/workflows/")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").first.click()
    expect(button(page, "Delete")).to_have_count(1)

    page.goto(f"{workflow_site}/?q=tag:bug")
    count = page.locator("#count").inner_text().split()[0]
    button(page, "Use in a workflow").click()
    card(page, "Posts").click()
    expect(page.locator("[data-matches]")).to_have_text(count)
