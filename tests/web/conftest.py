"""Fixtures for the tests of the pages."""

import pytest
from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect

from postsfilter.discourse import Connection, connecting, sync_discourse
from tests.discourse.server import Server, small_forum
from tests.helpers import CONFORMANCE, expected_ids


@pytest.fixture
def discourse(settings):
    settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE = 100_000
    with Server(small_forum()) as server:
        yield server


@pytest.fixture
def connected(db, discourse):
    """The small forum, connected as the Connect page does it, and loaded."""
    connecting.connect(Connection(discourse.url, discourse.key))
    sync_discourse()
    discourse.clear_requests()
    return discourse


@pytest.fixture
def boss(db):
    """A superuser's client."""
    client = Client()
    client.force_login(User.objects.create(username="boss", email="boss@example.org", is_superuser=True))
    return client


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
