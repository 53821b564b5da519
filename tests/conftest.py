import gc
import os
import shutil
import uuid

import pytest
from django.core.cache import cache
from hypothesis import HealthCheck, settings

from postsfilter.auth import rate_limits
from tests.cli import Cli
from tests.helpers import CONFORMANCE, imported_for_module

# Building querysets makes many short-lived objects, and each full collection walks every imported module.
gc.set_threshold(50_000)

settings.register_profile(
    "quick",
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("full", settings.get_profile("quick"), max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _fresh_rate_limits():
    """Unlike the site's own counter, the cache can be cleared without a database."""
    rate_limits.counter = rate_limits.CacheCounter()
    cache.clear()


@pytest.fixture(scope="module")
def _conformance_forum(django_db_setup, django_db_blocker):
    with imported_for_module(CONFORMANCE / "forum.jsonl", django_db_blocker):
        yield


@pytest.fixture
def forum(_conformance_forum, db):
    """The conformance forum. It stays for the whole module, so use it in all of a module's tests or none."""


@pytest.fixture
def spare_database_url():
    """An empty database in the tests' own PostgreSQL cluster. None when they run on SQLite."""
    url = os.environ.get("DATABASE_URL")
    if not url:
        yield None
        return
    import psycopg

    name = f"spare_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{url.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def cli(tmp_path, spare_database_url):
    return Cli(tmp_path, spare_database_url)


@pytest.fixture
def page():
    """A page in real Chromium. The test fails if its console shows an error, but for `page.expected_statuses`."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_context(viewport={"width": 1360, "height": 860}).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.expected_statuses = set()
        yield page
        browser.close()
    expected = [f"responded with a status of {status}" for status in page.expected_statuses]
    assert [error for error in errors if not any(each in error for each in expected)] == []


@pytest.fixture
def workflow_site(cli, page):
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving() as server:
        page.goto(f"{server.url}/workflows/")
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.get_by_role("heading", name="Workflows").wait_for()
        yield server.url
