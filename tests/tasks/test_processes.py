"""A consumer in real processes, on databases that were upgraded or copied."""

import gzip
from contextlib import contextmanager

import psycopg
import pytest

from tests.cli import Cli
from tests.helpers import ROOT
from tests.workflows.helpers import until

SETTINGS = """
from postsfilter.site.settings import *

INSTALLED_APPS = [app for app in INSTALLED_APPS if app not in os.environ.get("WITHOUT", "").split()] + ["listener"]
"""
APP = """
import os, time
from pathlib import Path
from django.apps import AppConfig

def handle(event):
    with open("seen", "a") as file:
        print(event.position, file=file)
    while Path("hold").exists():
        time.sleep(0.1)

class Listener(AppConfig):
    name = "listener"

    def ready(self):
        from postsfilter.extensions import registry

        registry.add_consumer("listener", handle, types=["post.created"])
"""
POST = "from postsfilter import Guardian, posting; posting.create_topic(Guardian.for_username('system'), 'Hi', 'Text')"
BASE_INSTALL = {"WITHOUT": "postsfilter_workflows postsfilter_reports"}

pytestmark = pytest.mark.full


@pytest.fixture
def site(cli):
    (cli.folder / "listener").mkdir()
    (cli.folder / "listener" / "__init__.py").touch()
    (cli.folder / "listener" / "apps.py").write_text(APP)
    (cli.folder / "listening.py").write_text(SETTINGS)
    (cli.folder / "seen").touch()
    cli.env |= {"PYTHONPATH": str(cli.folder), "DJANGO_SETTINGS_MODULE": "listening"}
    return cli


def seen(site):
    return list(map(int, (site.folder / "seen").read_text().split()))


@contextmanager
def running(site, *command, **env):
    process = site.start(*command, **env)
    try:
        assert "Ctrl-C" in process.stdout.readline(), process.communicate()
        yield process
    finally:
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]


@pytest.mark.parametrize(
    ("command", "env"),
    [("serve --port 0", {}), ("serve --port 0", BASE_INSTALL), ("worker", {}), ("run_tasks", BASE_INSTALL)],
)
def test_each_long_lived_command_runs_consumers(site, command, env):
    site("run_tasks", "--once", **env)
    with running(site, *command.split(), **env) as process:
        site("shell", "-c", POST, **env)
        until(lambda: seen(site) == [2])
    assert process.returncode == 0


def test_another_process_takes_over_from_one_that_is_killed(site):
    site("run_tasks", "--once")
    (site.folder / "hold").touch()
    site("shell", "-c", POST)
    with running(site, "run_tasks") as first:
        until(lambda: seen(site))
        with running(site, "run_tasks"):
            site("shell", "-c", POST)
            assert seen(site) == [2]
            first.kill()
            first.wait()
            (site.folder / "hold").unlink()
            until(lambda: len(seen(site)) == 3)
    assert seen(site) == [2, 2, 4]


def test_the_log_works_in_a_database_of_the_first_release(site):
    release = ROOT / "tests" / "released" / "0.1.0"
    if site.env["DATABASE_URL"]:
        with psycopg.connect(site.env["DATABASE_URL"]) as connection:
            connection.execute(gzip.decompress((release / "postgresql.sql.gz").read_bytes()))
    else:
        (site.folder / "home").mkdir()
        (site.folder / "home" / "forum.sqlite3").write_bytes(
            gzip.decompress((release / "forum.sqlite3.gz").read_bytes())
        )
    site("run_tasks", "--once")
    site("shell", "-c", POST)
    site("run_tasks", "--once")
    assert seen(site) == [2]


def test_a_consumer_goes_on_where_it_was_after_a_copy_from_sqlite(site):
    if not site.env["DATABASE_URL"]:
        pytest.skip("It needs PostgreSQL.")
    on_sqlite = Cli(site.folder, None)
    on_sqlite.env = site.env | {"DATABASE_URL": ""}
    for _ in range(2):
        on_sqlite("run_tasks", "--once")
        on_sqlite("shell", "-c", POST)
    site("run_tasks", "--once")
    site("copy_from_sqlite")
    site("shell", "-c", POST)
    site("run_tasks", "--once")
    assert seen(site) == [2, 4, 6]
