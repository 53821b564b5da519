import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.helpers import CASES, CONFORMANCE

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []


def add_a_login_and_give_its_member_to_another(page):
    page.get_by_role("link", name="People").click()
    page.get_by_text("Add a login").click()
    page.get_by_label("Login name").fill("samuel")
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_label("Member (optional)").fill("sam")
    assert_accessible(page)
    page.get_by_role("button", name="Add login").dblclick()
    expect(page.get_by_role("status")).to_have_text("The login was added.")
    expect(page.locator("#rights")).to_contain_text("customers")
    assert_accessible(page)
    page.get_by_role("link", name="View as").click()
    expect(page.locator("#count")).to_have_text(f"{len(CASES[0]['ids']['sam'])} posts")

    page.get_by_role("link", name="People").click()
    page.get_by_role("link", name="boss", exact=True).click()
    page.get_by_label("Acts as").fill("sam")
    press(page, "Save member")
    expect(page.get_by_role("alert")).to_contain_text("@sam already has the login “samuel”")
    press(page, "Link anyway")
    expect(page.locator("#rights")).to_contain_text("@sam")


def change_a_saved_filter_in_two_tabs(page, site):
    for name, query in (("base", "tag:bug"), ("built on it", "saved:base")):
        page.goto(f"{site}/?q={query}")
        page.get_by_text("Save", exact=True).click()
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Share its name").set_checked(name == "base")
        press(page, "Save filter")
        page.wait_for_url("**/saved/")
    newer = page.context.new_page()
    newer.goto(page.url)
    newer.get_by_text("Change or delete").first.click()
    newer.get_by_label("Share its name").first.uncheck()
    press(newer, "Save changes")
    expect(newer.get_by_text("Shared by")).to_have_count(0)
    newer.close()

    page.get_by_text("Change or delete").first.click()
    page.get_by_label("Name", exact=True).first.fill("bugs")
    press(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    press(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text("the saved filter “built on it”")
    press(page, "Save anyway")
    expect(page.get_by_role("link", name="bugs")).to_be_visible()
    expect(page.get_by_text("Shared by")).to_have_count(0)


def go_back_to_an_edited_filter(page):
    """After Back the form has the newest revision, so it must not have older values."""
    box = page.get_by_role("textbox", name="Query")
    page.get_by_text("Change or delete").first.click()
    box.press("End")
    box.press_sequentially(" likes:1")
    page.get_by_label("Share its name").first.check()
    page.get_by_role("link", name="Settings").click()
    page.go_back(wait_until="networkidle")
    page.locator("main details", has_text="Change or delete").first.evaluate("details => details.open = true")
    expect(box).to_have_text("tag:bug")
    expect(page.get_by_label("Share its name").first).not_to_be_checked()
    page.get_by_label("Name", exact=True).first.fill("renamed")
    press(page, "Save changes")
    expect(page.locator("section", has=page.get_by_role("link", name="renamed")).locator("pre")).to_have_text("tag:bug")


@pytest.mark.full
def test_people_and_saved_filters(cli, page):
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    page.expected_statuses.add(409)
    with cli.serving("--no-worker") as server:
        page.goto(f"{server.url}/saved/")
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        press(page, "Log in")
        add_a_login_and_give_its_member_to_another(page)
        change_a_saved_filter_in_two_tabs(page, server.url)
        go_back_to_an_edited_filter(page)
