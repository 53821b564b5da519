"""The shell examples of the pages on workflows, reports and the API, and the tools that the page on MCP lists."""

import io
import json
import re
import shlex

import pytest
from django.core.management import call_command

from postsfilter.testing.factories import PostFactory
from postsfilter_reports.mcp import tools
from postsfilter_workflows.management.commands.run_workflow import Command
from postsfilter_workflows.models import Workflow
from postsfilter_workflows.services import runs
from tests.docs.pages import PAGES, blocks, spans
from tests.helpers import ids
from tests.reports.mock_model import mock_model
from tests.workflows.helpers import drive

pytestmark = pytest.mark.usefixtures("forum")


def printed(line):
    out = io.StringIO()
    call_command(*shlex.split(line, comments=True)[1:], stdout=out, stderr=io.StringIO())
    return out.getvalue()


def outputs(page):
    lines = blocks(page, "sh")[0].splitlines()
    return [printed(line) for line in lines if line.startswith("postsfilter") and "postsfilter serve" not in line]


@pytest.fixture(autouse=True)
def _without_the_engine(monkeypatch):
    def run_in_foreground(_, definition, now, fields):
        return drive(runs.start(definition, now=now, **fields)).run

    monkeypatch.setattr(Command, "run_in_foreground", run_in_foreground)


def test_workflows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "urgent.json").write_text(blocks("workflows.md", "json")[0])
    dry_run, _ = outputs("workflows.md")
    assert json.loads(dry_run)["nodes"]["Report"]["items"][0]["json"]["dry_run"]
    assert Workflow.objects.get().state == "published"


def test_reports(monkeypatch):
    PostFactory(raw="It is slow.")
    with mock_model() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        estimate, answer, _ = outputs("reports.md")
    assert ("would be read" in estimate, "See [this](/t/" in answer, len(server.requests)) == (True, True, 1)
    assert Workflow.objects.get().state == "published"


def test_api(client):
    (script,) = blocks("api.md", "sh")
    token = printed(re.search(r"\$\((.*?)\)", script)[1]).strip()
    *_, header, address, _, parameter = shlex.split(script.splitlines()[1].replace("$TOKEN", token))
    query = parameter.removeprefix("q=")
    answer = client.get(address, {"q": query}, headers=dict([header.split(": ")])).json()
    assert answer.keys() == json.loads(blocks("api.md", "json")[0]).keys()
    assert [post["id"] for post in answer["results"]] == ids(query, "system")[:50]


def test_mcp_lists_exactly_the_tools():
    listed = spans(" ".join(re.findall(r"^\| (`.*?) \|", PAGES["mcp.md"], re.MULTILINE)))
    groups = (tools.Reading, tools.Researching, tools.Writing)
    assert listed == {name for group in groups for name in vars(group) if not name.startswith("_")}
