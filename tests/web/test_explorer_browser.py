"""What the explorer shows is what it runs, saves and exports: after Back, a control, a hint or an ended session."""

import csv
import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.no_database]


def query_box(page):
    return page.get_by_role("textbox", name="Query")


def type_query(page, query):
    query_box(page).press("ControlOrMeta+a")
    page.keyboard.type(query)


def search(page, query):
    type_query(page, query)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def log_in(page):
    page.get_by_label("Username").fill("boss")
    page.get_by_label("Password").fill("a long enough phrase")
    button(page, "Log in").click()


def test_controls_back_and_hints(site, page):
    box = query_box(page)
    page.goto(f"{site}/?q=tag:bug")
    search(page, "category:support")
    page.go_back()
    expect(box).to_have_text("tag:bug")
    page.get_by_label("Topic status").select_option("Open")
    expect(box).to_have_text("tag:bug status:open")
    expect(page).to_have_url(f"{site}/?q=tag%3Abug+status%3Aopen")
    count = page.request.get(f"{site}/api/posts/count/?tag=bug&status=open").json()["count"]
    expect(page.locator("#count")).to_have_text(f"{count} posts")
    page.go_back()
    expect(box).to_have_text("tag:bug")
    expect(page.get_by_label("Topic status")).to_have_value("")

    page.goto(f"{site}/?q=category:support")
    page.locator(".facets").get_by_role("link", name=re.compile(r"^Support › Bugs \d")).click()
    expect(box).to_contain_text("support/bugs")
    page.get_by_label("Category").select_option("Development")
    expect(box).to_have_text("category:dev")

    page.goto(site)
    page.get_by_label("Pick a date").first.click()
    button(page, "Yesterday").click()
    expect(box).to_have_text("after:yesterday")
    page.get_by_label("Pick a date").first.click()
    page.get_by_label("Day", exact=True).first.fill("2026-05-03")
    expect(box).to_have_text("after:2026-05-03")
    page.get_by_label("Pick a date").first.click()
    # A day that stayed chosen could not be chosen again.
    expect(page.get_by_label("Day", exact=True).first).to_have_value("")

    # A control that is left by a click on a facet is applied first.
    page.goto(f"{site}/?q=category:support")
    page.get_by_label("From", exact=True).fill("2001")
    page.locator(".facets").get_by_role("link", name=re.compile(r"^Support › Bugs \d")).click()
    expect(box).to_have_text("after:2001 category:=support/bugs")

    type_query(page, "-categroy:support tag:bug")
    button(page, "category:").click()
    expect(page).to_have_url(f"{site}/?q=-category%3Asupport+tag%3Abug")


@pytest.mark.full
def test_save_and_export_take_a_control_that_was_only_just_typed(site, page):
    page.expected_statuses.add(400)
    page.get_by_text("Export", exact=True).click()
    # As on a slow connection: the click on CSV comes before the control has been applied.
    held = []
    page.route(re.compile("set_username=sam"), lambda route: held.append(route))
    page.get_by_label("Author").focus()
    page.keyboard.type("sam, kim")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
        while not held:
            page.wait_for_timeout(20)
        held.pop().continue_()
    page.unroute_all()
    content = download.value.path().read_text("utf-8")
    assert content.startswith("\ufeff")
    assert {row["username"] for row in csv.DictReader(content.splitlines(keepends=True))} == {"sam", "kim"}
    expect(page.get_by_label("Author")).to_have_value("sam, kim")

    type_query(page, "tag:bug oops:1")
    page.get_by_role("link", name="CSV").click()
    expect(page.locator("#count")).to_have_text("No results until the query is mended")
    page.go_back()

    page.get_by_label("Tag", exact=True).fill("bug")
    page.get_by_text("Save", exact=True).click()
    page.get_by_label("Name", exact=True).fill("Theirs")
    button(page, "Save filter").dblclick()
    expect(page.locator("main pre")).to_have_text(["username:sam,kim tag:bug"])


def test_an_ended_session_and_a_reload_lose_and_repeat_nothing(site, page):
    type_query(page, "tag:bug likes:>1")
    page.get_by_text("Save", exact=True).click()
    page.get_by_label("Name", exact=True).fill("Liked bugs")
    # The query box may still be checking what was typed.
    page.expected_statuses.add(401)
    page.context.clear_cookies()
    button(page, "Save filter").click()
    log_in(page)
    expect(page.get_by_role("alert")).to_contain_text("the form was not sent")
    expect(query_box(page)).to_have_text("tag:bug likes:>1")
    button(page, "Save filter").click()
    expect(page.get_by_role("link", name="Liked bugs")).to_be_visible()
    expect(page.locator("main pre")).to_have_text(["tag:bug likes:>1"])

    page.goto(f"{site}/settings/")
    button(page, "Make a token").dblclick()
    expect(page.locator("#new-key")).to_be_visible()
    page.reload()
    expect(button(page, "Revoke")).to_have_count(1)

    page.on("dialog", lambda dialog: dialog.accept())
    page.context.clear_cookies(name="postsfilter_session")
    button(page, "Revoke").click()
    log_in(page)
    button(page, "Revoke").click()
    expect(button(page, "Revoke")).to_have_count(0)
