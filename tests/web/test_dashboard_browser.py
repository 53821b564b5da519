import os
import sys

import pytest
from playwright.sync_api import expect

from tests.helpers import CONFORMANCE

pytestmark = [pytest.mark.browser, pytest.mark.no_database, pytest.mark.full]

expect.set_options(timeout=20_000)

LARGE = "from postsfilter.results import totals\ntotals.SMALL_FORUM_POSTS = 0\nfrom postsfilter.site.urls import *"


def test_cards_come_later_and_say_when_they_cannot(cli, page):
    (cli.folder / "large_urls.py").write_text(LARGE)
    (cli.folder / "large.py").write_text("from postsfilter.site.settings import *\nROOT_URLCONF = 'large_urls'")
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    path = os.pathsep.join([*sys.path, "."])
    with cli.serving("--no-worker", DJANGO_SETTINGS_MODULE="large", PYTHONPATH=path) as server:
        page.goto(f"{server.url}/dashboard/")
        page.route(
            "**/cards/trending/**", lambda route: route.fulfill(status=302, headers={"Location": "/login/"}), times=1
        )
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.locator("#card-trending")).to_contain_text(
            "These figures are missing. You are no longer logged in."
        )
        page.get_by_role("link", name="Try again").click()
        expect(page.locator("#card-trending")).to_contain_text("Words")
        expect(page.locator("main [aria-busy]")).to_have_count(0)
        assert page.locator("#card-activity svg a:not([tabindex='-1'])").count() == 1
        figure = page.locator("#card-activity dd a").first
        posts = figure.inner_text()
        figure.click()
        expect(page.locator("#count")).to_have_text(f"{posts} posts")
        page.go_back()
        expect(figure).to_have_text(posts)
        page.goto("about:blank")
