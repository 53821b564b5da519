"""Fixtures for the tests of the pages."""

import pytest
from playwright.sync_api import expect

from tests.helpers import CONFORMANCE, expected_ids


@pytest.fixture
def site(cli, page):
    """The conformance forum, with the first admin made through the printed link."""
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    with cli.serving() as server:
        assert "no admin yet" in server.stdout.readline()
        link = server.stdout.readline().strip()
        page.goto(link)
        page.get_by_label("Username").fill("boss")
        for field in page.locator("[type=password]").all():
            field.fill("a long enough phrase")
        page.get_by_role("button", name="Make admin").click()
        expect(page.locator("#count")).to_have_text(f"{len(expected_ids(''))} posts")
        assert page.request.get(link).status == 404
        yield server.url
        # Else a request of the last page could meet a server that has stopped.
        page.goto("about:blank")
