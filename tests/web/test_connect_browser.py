import threading

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, button

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)


def test_from_an_empty_site_to_a_members_search(cli, page, discourse):
    may_load = threading.Event()
    discourse.before("GET /posts.json", lambda: may_load.wait(60))
    with cli.serving(POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE="100000") as server:
        server.stdout.readline()
        page.goto(server.stdout.readline().strip())
        page.get_by_label("Username").fill("boss")
        for field in page.locator("[type=password]").all():
            field.fill("a long enough phrase")
        button(page, "Make admin").click()

        page.get_by_role("link", name="Connect a Discourse forum").click()
        page.get_by_label("The forum's address").fill(discourse.url)
        page.get_by_label("API key").fill(discourse.forum.create_key(scopes=["global:read"]))
        page.get_by_label("API key").press("Enter")
        expect(page.locator("#missing-scopes")).to_contain_text("topics:write is needed for creating topics")
        button(page, "Connect").dblclick()
        expect(page.get_by_role("progressbar")).to_be_visible()
        may_load.set()
        expect(page.locator("#sync")).to_contain_text("The first load has ended")
        # The page has updated itself, and its forms still work.
        button(page, "Turn on the forum login").click()
        discourse.forum.enable_login_provider(page.locator("#login-secret").inner_text(), "127.0.0.1")
        assert_accessible(page)
        button(page, "Log out").click()

        for name, count in (("sam", "1 post"), ("kim", "0 posts")):
            discourse.forum.log_in(name)
            page.goto(f"{server.url}/?q=keywords:plans")
            page.get_by_role("link", name="Log in with your forum account").click()
            expect(page.locator("#count")).to_have_text(count)
            expect(page.locator("#mirror")).to_contain_text("Small forum · last current")
            button(page, "Log out").click()
            expect(page.get_by_role("heading", name="Log in")).to_be_visible()
