"""Using the workflow editor in Chromium."""

from playwright.sync_api import expect

from tests.browser import assert_accessible, button


def card(page, name):
    return page.locator(f'.react-flow__node[data-id="{name}"]')


def add(page, search):
    page.get_by_label("Search nodes").fill(search)
    page.keyboard.press("Enter")


def stored(page):
    expect(page.locator("[data-saving]")).to_have_text("Saved")
    return page.request.get(page.url.replace("/workflows/", "/api/workflows/")).json()["definition"]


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
