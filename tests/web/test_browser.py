import csv
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.helpers import expected_ids

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)


def test_type_complete_narrow_save_and_export(site, page):
    box, keyboard = page.get_by_role("textbox", name="Query"), page.keyboard
    box.click()
    keyboard.type("keywords:🙂x categroy:x")
    expect(page.locator(".cm-lintRange-error")).to_have_text("categroy:x")
    expect(page.locator("#feedback")).to_contain_text("Did you mean category:?")

    keyboard.press("ControlOrMeta+a")
    for typed, offered, completed in [("cat", "category:", "category:"), ("supp", "support", "category:support")]:
        keyboard.type(typed)
        expect(page.locator(".cm-completionLabel").first).to_have_text(offered)
        # The editor ignores a key that follows the list's opening too closely to have been meant for it.
        page.wait_for_timeout(400)
        keyboard.press("Tab")
        expect(box).to_have_text(completed)
    expect(page.locator(".token-key")).to_have_text("category:")
    expect(page.locator(".sentence")).to_have_text("Posts in Support (with its subcategories); newest first.")
    keyboard.press("Enter")
    expect(page).to_have_url(f"{site}/?q=category%3Asupport")
    expect(page.locator("#count")).to_have_text(f"{len(expected_ids('category:support'))} posts")

    page.locator(".facets").get_by_role("link", name=re.compile(r"^urgent")).click()
    expect(box).to_have_text("category:support tag:urgent")
    page.get_by_label("Order").select_option("Oldest first")
    page.get_by_role("button", name="Apply filters").click()
    expect(box).to_have_text("category:support tag:urgent order:oldest")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(newline="", encoding="utf-8-sig") as file:
        exported = [int(row["id"]) for row in csv.DictReader(file)]
    assert exported == [
        post for post in expected_ids("category:support order:oldest") if post in expected_ids("tag:urgent")
    ]

    box.click()
    keyboard.type(" max_results:1")
    page.get_by_text("Save", exact=True).click()
    page.get_by_label("Name", exact=True).fill("Urgent support")
    keyboard.press("Enter")
    page.get_by_role("link", name="Urgent support").click()
    expect(page.locator("#count")).to_have_text("1 post")


@pytest.mark.full
def test_pages_fit_a_phone_and_pass_axe_in_light_and_dark(site, page):
    for route in ("/?q=keywords:upload -tag:urgnet", "/t/x/1/2", "/saved/", "/settings/", "/password/"):
        for scheme, width in (("light", 1360), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(site + route, wait_until="networkidle")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, route
            violations = Axe().run(page).response["violations"]
            serious = [each for each in violations if each["impact"] in ("serious", "critical")]
            assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], (route, scheme)


@pytest.mark.full
def test_the_api_docs_are_served_locally_and_can_be_tried(site, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{site}/api/docs/")
    page.get_by_text("Count posts").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(f'"count": {len(expected_ids(""))}')
    assert all(url.startswith((site, "data:")) for url in requested)
