"""Installed outside the checkout, with only its declared dependencies. This needs a package index."""

import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, real_dump
from tests.walks.projects import wheel

pytestmark = [pytest.mark.full, pytest.mark.no_database]

QUERY = "tag:plutus (status:noreplies OR likes:>=5) -keywords:playground order:likes"
WEEK = "after:2021-11-08 before:2021-11-15"
PAGE_AND_BUNDLE = """
from django.test import Client
client = Client(SERVER_NAME="localhost")
print(*(client.get(path).status_code for path in ("/login/", "/static/postsfilter/dist/site.js")))
"""


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_main_job(tmp_path, package):
    dump = real_dump("cardano")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("DJANGO", "POSTSFILTER"))}

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "venv", "venv")
    source = package(tmp_path)
    run("venv/bin/pip", "install", source)
    assert "2,538 posts in 1,042 topics" in run("venv/bin/postsfilter", "import_forum", dump)
    assert run("venv/bin/postsfilter", "shell", "-v0", "-c", PAGE_AND_BUNDLE) == "200 200\n"
    assert (
        "automation"
        in subprocess.run(
            ["venv/bin/postsfilter", "worker"], cwd=tmp_path, env=env, capture_output=True, text=True
        ).stderr
    )
    run("venv/bin/pip", "install", "django-postsfilter[automation]")
    run("venv/bin/postsfilter", "import_workflow", "weekly_digest", "--publish")
    assert '"status": "success"' in run("venv/bin/postsfilter", "run_workflow", "Weekly digest", "--json")
    assert "88 posts would" in run("venv/bin/postsfilter", "research", WEEK, "--goals", "Why", "--dry-run")
    assert "20 of 124 posts" in run("venv/bin/postsfilter", "posts", QUERY)
    assert run("venv/bin/postsfilter", "posts", "solved:yes post_type:first", "--count") == "459\n"
