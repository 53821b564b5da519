import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager

import pytest
from django.core.cache import cache
from hypothesis import HealthCheck, settings

from tests.helpers import CONFORMANCE, ROOT, imported_for_module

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


class Cli:
    """Runs `manage.py` as a real process, on a new database."""

    command = (sys.executable, ROOT / "manage.py")

    def __init__(self, folder, database_url):
        self.folder = folder
        self.env = {
            **os.environ,
            "POSTSFILTER_HOME": str(folder / "home"),
            "DATABASE_URL": database_url or "",
        }
        self.env.pop("DJANGO_SETTINGS_MODULE", None)

    def start(self, *arguments, **env):
        command = [*self.command, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.env | env, cwd=self.folder, text=True, **pipes)

    def __call__(self, *arguments, status=0, **env):
        process = self.start(*arguments, **env)
        stdout, stderr = process.communicate(timeout=240)
        assert "Traceback" not in stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    @contextmanager
    def serving(self, *flags, **env):
        """Runs `serve` on a free port. Gives the process, with its `url`."""
        process = self.start("serve", "--port", "0", *flags, **env)
        try:
            announcement = process.stdout.readline()
            assert "http://" in announcement, process.communicate()
            process.url = re.search(r"http://[^/]+", announcement)[0]
            yield process
        finally:
            process.terminate()
            _, stderr = process.communicate(timeout=60)
        assert "Traceback" not in stderr, stderr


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
