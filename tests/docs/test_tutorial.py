"""The tutorial, command by command, in real processes."""

import json
import re
import shlex
from urllib.request import Request, urlopen

import pytest

from tests.docs.pages import blocks

pytestmark = pytest.mark.no_database


@pytest.mark.full
def test_from_an_empty_folder_to_a_scheduled_report(cli):
    (cli.folder / "waiting.json").write_text(blocks("tutorial.md", "json")[0])
    lines = [shlex.split(line) for block in blocks("tutorial.md", "sh") for line in block.splitlines()]
    *commands, serve = [arguments for program, *arguments in lines if program == "postsfilter"]
    _, waiting, as_visitor, as_admin, dry_run, _, _, reports, _ = (cli(*command).stdout for command in commands)

    assert as_visitor == "0\n"
    assert int(as_admin) > 0
    count = re.search(r"^([0-9]+) posts", waiting, re.MULTILINE)[1]
    text = json.loads(dry_run)["nodes"]["Text"]["items"][0]["json"]["text"]
    assert text.startswith(f"{count} topics have no reply.")
    assert text.count("](/t/") == int(count) > 0
    assert reports.count("Waiting for") == 1

    assert serve == ["serve"]
    headers = {"Authorization": f"Token {cli('token', 'system').stdout.strip()}"}
    with cli.serving() as server, urlopen(Request(f"{server.url}/api/workflows/", headers=headers)) as response:
        (workflow,) = json.load(response)["results"]
    assert workflow["state"] == "published"
    assert workflow["next_run_at"]
