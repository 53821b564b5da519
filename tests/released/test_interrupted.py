"""A run that a release left unfinished is finished by this version, and posts once."""

import json

import psycopg
import pytest

from tests.released.interrupted import SQLITE_FILES
from tests.released.test_files import RELEASES, unpacked
from tests.workflows.helpers import until

STATE = """
import json
from postsfilter.models import Post
from postsfilter_workflows.models import Run
run = Run.objects.get()
posts = Post.objects.filter(topic__title="Quokka report").values_list("raw", flat=True)
print(json.dumps([run.status, dict(run.nodes.values_list("name", "tries")), list(posts)]))
"""


def restore(cli, folder):
    if cli.env["DATABASE_URL"]:
        with psycopg.connect(cli.env["DATABASE_URL"]) as connection:
            connection.execute(unpacked(folder / "postgresql.sql.gz"))
        return
    for name, path in SQLITE_FILES.items():
        (cli.folder / "home" / path).parent.mkdir(parents=True, exist_ok=True)
        (cli.folder / "home" / path).write_bytes(unpacked(folder / name))


def state(cli):
    return json.loads(cli("shell", "-v0", "-c", STATE).stdout)


def public_posts(cli):
    return int(cli("posts", "-keywords:quokka", "--count").stdout)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_worker_finishes_a_killed_workers_run(release, cli):
    restore(cli, release / "interrupted" / "worker")
    assert state(cli) == ["running", {"Start": 1, "Posts": 1, "Count": 1}, []]
    worker = cli.start("worker")
    try:
        until(lambda: state(cli)[0] != "running")
    finally:
        worker.terminate()
        worker.communicate()
    tries = {"Start": 1, "Posts": 1, "Count": 2, "Report": 1}
    assert state(cli) == ["success", tries, [f"{public_posts(cli)} posts"]]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_same_command_finishes_a_run_that_had_posted(release, cli):
    restore(cli, release / "interrupted" / "run_workflow")
    assert "Going on with run 1" in cli("run_workflow", "Test").stderr
    tries = {"Start": 1, "Posts": 1, "Count": 1, "Report": 2}
    assert state(cli) == ["success", tries, [f"{public_posts(cli)} posts"]]
