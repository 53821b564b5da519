"""Writes this version's files into a new folder, once for each release: python -m tests.released.write"""

import gzip
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import django

SECRET_KEY = "only for these fixtures"


def main():
    django.setup()
    from tests.conftest import Cli
    from tests.postgres_cluster import cluster, find_binaries
    from tests.released import fill

    target = Path(__file__).with_name(version("django-postsfilter"))
    target.mkdir()

    def keep(name, content):
        (target / name).write_bytes(gzip.compress(content, mtime=0))

    with tempfile.TemporaryDirectory() as folder, cluster(find_binaries()) as server:
        on_sqlite, on_postgres = Cli(Path(folder), None), Cli(Path(folder), server.url)
        for cli in (on_sqlite, on_postgres):
            cli.env["POSTSFILTER_SECRET_KEY"] = SECRET_KEY
            fill(cli)
        on_sqlite("export_forum", target / "forum.jsonl.gz")
        (target / "workflow.json").write_text(on_sqlite("export_workflow", "Bugs").stdout)
        with closing(sqlite3.connect(Path(folder, "home", "forum.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [f"{folder}/small"])
        keep("forum.sqlite3.gz", Path(folder, "small").read_bytes())
        dump = subprocess.check_output([server.binaries / "pg_dump", "--inserts", "--no-owner", server.url])
        # These lines are for psql alone.
        keep("postgresql.sql.gz", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))


if __name__ == "__main__":
    main()
