"""What each release wrote still opens, whole."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest

from postsfilter.sources.export import export_forum
from postsfilter.sources.importing import import_forum
from tests.helpers import ids
from tests.released import check
from tests.released.write import SECRET_KEY

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/workflow.json"))


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def assert_holds_the_archive(exported, release):
    """A later version may add fields and records."""
    found = {}
    for record in map(json.loads, exported.read_text().splitlines()):
        found.setdefault((record["type"], record.get("id")), []).append(record)
    for record in map(json.loads, unpacked(release / "forum.jsonl.gz").splitlines()):
        record.pop("exported_at", None)
        assert any(record.items() <= each.items() for each in found[record["type"], record.get("id")]), record


def test_the_first_release_is_among_them():
    assert RELEASES[0].name == "0.1.0"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_database_and_its_workflow_file(release, cli):
    cli.env["POSTSFILTER_SECRET_KEY"] = SECRET_KEY
    if cli.env["DATABASE_URL"]:
        with psycopg.connect(cli.env["DATABASE_URL"]) as connection:
            connection.execute(unpacked(release / "postgresql.sql.gz"))
    else:
        (cli.folder / "home").mkdir()
        (cli.folder / "home" / "forum.sqlite3").write_bytes(unpacked(release / "forum.sqlite3.gz"))
        cli("export_forum", "now.jsonl")
        assert_holds_the_archive(cli.folder / "now.jsonl", release)
    check(cli, release.name)
    result = json.loads(cli("run_workflow", release / "workflow.json", "--json").stdout)
    assert result["nodes"]["Text"]["items"] == [{"json": {"text": "1 bugs about wombats"}}]


@pytest.mark.django_db
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_archive(release, tmp_path):
    import_forum(release / "forum.jsonl.gz")
    assert len(ids("keywords:wombat OR keywords:platypus", "system")) == 2
    export_forum(tmp_path / "again.jsonl")
    assert_holds_the_archive(tmp_path / "again.jsonl", release)
