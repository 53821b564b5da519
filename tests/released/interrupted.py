"""Runs that were killed half-way, with DBOS's state. `python -m tests.released.interrupted` writes this version's."""

import gzip
import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import django

SQLITE_FILES = {"forum.sqlite3.gz": "forum.sqlite3", "dbos.sqlite3.gz": "forum.sqlite3.engine/dbos.sqlite3"}
# For each process, the node that had done its work when it was killed. So one has yet to post, and one has posted.
KILLED_AFTER = {"worker": "Count", "run_workflow": "Report"}

_QUEUE_A_RUN = """
from postsfilter_workflows.services import runs, workflows as library
definition, ties = runs.runnable(library.find("Test"))
runs.start(definition, **ties)
"""


def interrupt(cli, command):
    from tests.helpers import CONFORMANCE
    from tests.workflows.processes import DIE_AFTER, REPORT

    (cli.folder / "flow.json").write_text(json.dumps(REPORT))
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    cli("import_workflow", "flow.json", "--publish")
    if command == "worker":
        cli("shell", "-c", _QUEUE_A_RUN)
    arguments = [command] if command == "worker" else [command, "Test"]
    cli("shell", "-c", DIE_AFTER.format(name=KILLED_AFTER[command], command=arguments), status=-9)


def main():
    django.setup()
    from tests.conftest import Cli
    from tests.postgres_cluster import cluster, find_binaries

    for command in KILLED_AFTER:
        target = Path(__file__).with_name(version("django-postsfilter")) / "interrupted" / command
        target.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as folder, cluster(find_binaries()) as server:
            for url in (None, server.url):
                interrupt(Cli(Path(folder), url), command)
            dump = subprocess.check_output([server.binaries / "pg_dump", "--inserts", "--no-owner", server.url])
            # These lines are for psql alone.
            contents = {"postgresql.sql.gz": re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)}
            for name, path in SQLITE_FILES.items():
                with closing(sqlite3.connect(Path(folder, "home", path))) as database:
                    database.execute("VACUUM INTO ?", [f"{folder}/{name}"])
                contents[name] = Path(folder, name).read_bytes()
        for name, content in contents.items():
            (target / name).write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
