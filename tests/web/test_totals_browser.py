import os
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.helpers import CONFORMANCE

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)

NO_TIME = """
from postsfilter.results import totals
totals.SMALL_FORUM_POSTS = totals.BUDGET_SECONDS = 0
totals.PAGE_SECONDS = 60
from postsfilter.site.urls import *
"""


@pytest.fixture
def site(cli, page):
    """A site that never has time for totals in its first answer."""
    (cli.folder / "hasty_urls.py").write_text(NO_TIME)
    (cli.folder / "hasty.py").write_text("from postsfilter.site.settings import *\nROOT_URLCONF = 'hasty_urls'")
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving(
        "--no-worker", DJANGO_SETTINGS_MODULE="hasty", PYTHONPATH=os.pathsep.join([*sys.path, "."])
    ) as server:
        page.goto(f"{server.url}/saved/")
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("**/saved/")
        yield server.url


def next_of(page, held):
    for _ in range(400):
        if held:
            return held.pop(0)
        page.wait_for_timeout(50)
    pytest.fail("The page did not ask for its totals.")


@pytest.mark.full
def test_totals_come_later_in_the_explorer_and_the_preview(site, page):
    held, count, chart = [], page.locator("#count"), page.locator("#chart")
    exact = page.request.get(f"{site}/api/posts/count/").json()["count"]
    page.route("**/totals/**", lambda route: held.append(route))
    page.goto(site)
    expect(count).to_have_text("25+ posts")
    expect(chart).to_have_attribute("aria-busy", "true")
    place = page.locator(".posts").bounding_box()
    next_of(page, held).continue_()
    expect(count).to_have_text(f"{exact} posts")
    next_of(page, held).continue_()
    expect(page.locator("#facets")).to_contain_text("Categories")
    expect(page.locator("main [aria-busy]")).to_have_count(0)
    assert page.locator(".posts").bounding_box() == place
    assert chart.locator("a:not([tabindex='-1'])").count() == 1

    page.reload()
    next_of(page, held).fulfill(status=302, headers={"Location": "/login/"})
    expect(chart).to_contain_text("The exact count and the chart are missing. You are no longer logged in.")
    page.get_by_role("link", name="Try again").click()
    expect(count).to_have_text(f"{exact} posts")

    page.route(
        "**/workflows/preview/",
        lambda route: route.continue_() if route.request.post_data_json["quick"] else held.append(route),
    )
    page.get_by_role("button", name="Use in a workflow").click()
    page.locator('.react-flow__node[data-id="Posts"]').click()
    preview = page.get_by_label("Preview")
    next_of(page, held).fulfill(json={"error": "The query was stopped."})
    expect(preview).to_contain_text("could not be checked for restricted content")
    page.reload()
    page.locator('.react-flow__node[data-id="Posts"]').click()
    expect(preview).to_contain_text(re.compile(r"20\+ posts match.*Checking for restricted content"))
    expect(preview).to_have_attribute("aria-busy", "true")
    next_of(page, held).continue_()
    expect(preview).to_contain_text(re.compile(r"\d posts match.*This includes restricted content"))
    expect(preview).to_have_attribute("aria-busy", "false")
