"""The command line as real processes, each test on a new database."""

import pytest

from tests.helpers import CONFORMANCE, write_jsonl
from tests.sources.samples import post, small_forum


def test_from_nothing_to_an_answer(cli):
    assert "import_forum" in cli().stdout
    assert "Imported" in cli("import_forum", CONFORMANCE / "forum.jsonl").stdout
    found = cli("posts", "-tag:urgnet category:support", "--count", POSTSFILTER_EXCLUDED_CATEGORIES="support,typo")
    assert found.stdout == "0\n"
    assert "'typo', which names no category" in found.stderr
    assert "Did you mean -tag:urgent?" in found.stderr
    assert "Éric" in cli("posts", "", "--format", "csv", PYTHONIOENCODING="ascii").stdout
    assert "Wrote" in cli("export_forum", "out.jsonl.gz").stdout
    assert "Nothing changed" in cli("import_forum", "out.jsonl.gz").stdout


@pytest.mark.full
def test_mistakes_give_a_short_message(cli):
    assert "^^^^" in cli("posts", "oops", status=2).stderr
    assert "No member is called" in cli("posts", "", "--as", "nobody", status=1).stderr
    assert "No such file" in cli("import_forum", "absent.jsonl", status=1).stderr
    assert "cannot be written" in cli("export_forum", "absent/out.jsonl", status=1).stderr
    assert "no stemmer" in cli("posts", "", status=1, POSTSFILTER_LANGUAGE="klingon").stderr
    assert "DATABASE_URL" in cli("posts", "", status=1, DATABASE_URL="nonsense").stderr


def test_two_commands_may_bring_up_one_database_at_once(cli):
    processes = [cli.start("posts", "", "--count") for _ in range(2)]
    assert [process.communicate() for process in processes] == [("0\n", "")] * 2


KILLER = """
import os, signal
from postsfilter.db import counters
from postsfilter.sources.importing import import_forum
counters.refresh = lambda _: os.kill(os.getpid(), signal.SIGKILL)
import_forum("new.jsonl")
"""


def test_an_import_killed_at_its_last_step_leaves_the_database_as_it_was(cli):
    records = list(small_forum().values())
    cli("import_forum", write_jsonl(cli.folder / "old.jsonl", records))
    write_jsonl(cli.folder / "new.jsonl", records + [post(100 + n, 1, 3 + n, 9, "apple") for n in range(600)])
    cli("shell", "-c", KILLER, status=-9)
    assert cli("posts", "keywords:apple", "--count").stdout == "1\n"
