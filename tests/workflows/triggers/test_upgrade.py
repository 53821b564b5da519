"""Release 0.1.0 kept a queue of new posts for each Post created trigger."""

import json
import sqlite3
from contextlib import closing

from tests.helpers import ROOT
from tests.released.test_files import unpacked
from tests.workflows.helpers import chain, node

WORK = "from tests.workflows.helpers import work; print([(each.status, each.run.post_id) for each in work()])"


def test_a_post_that_was_queued_before_the_upgrade_starts_one_run(cli):
    cli.env["DATABASE_URL"] = ""
    path = cli.folder / "home" / "forum.sqlite3"
    path.parent.mkdir()
    path.write_bytes(unpacked(ROOT / "tests" / "released" / "0.1.0" / "forum.sqlite3.gz"))
    definition = json.dumps(
        chain(node("New", "trigger:post_created", query="keywords:wombat"), name="Bugs", timezone="UTC")
    )
    with closing(sqlite3.connect(path)) as database, database:
        triggers = "SELECT id, workflow_id FROM postsfilter_workflows_trigger ORDER BY id"
        trigger_id, workflow_id = database.execute(triggers).fetchone()
        database.execute(
            "UPDATE postsfilter_workflows_version SET definition = ? WHERE workflow_id = ?", [definition, workflow_id]
        )
        database.execute(
            "UPDATE postsfilter_workflows_trigger SET node = 'New', on_posts = 1, next_at = NULL WHERE id = ?",
            [trigger_id],
        )
        (post_id,) = database.execute("SELECT id FROM postsfilter_post WHERE raw LIKE '%Köln'").fetchone()
        database.execute("INSERT INTO postsfilter_workflows_postevent VALUES (1, ?, ?)", [post_id, trigger_id])
    assert [cli("shell", "-v0", "-c", WORK).stdout.strip() for _ in range(2)] == [f"[('success', {post_id})]", "[]"]
