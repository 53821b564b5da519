"""Drafts, versions and the checks at publishing, through the API."""

import json
import re

import pytest

from postsfilter_workflows import urls
from postsfilter_workflows.definitions.definition import read_file
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.management.reference import render_reference
from postsfilter_workflows.models import Run
from tests.helpers import ROOT, browser_client
from tests.workflows.admin_requests import call_as_ada
from tests.workflows.helpers import START, chain, drive, giving, graph, listing, new_topic, node

pytestmark = pytest.mark.usefixtures("forum")


@pytest.mark.parametrize(
    ("definition", "place", "message"),
    [
        (
            graph([START, giving(name="A"), giving(name="B")], [("Start", "A"), ("A", "B"), ("B", "A")]),
            ("A", "connections"),
            "cycle",
        ),
        (graph([START, giving()], []), ("Given", "connections"), "Nothing leads"),
        (graph([START], [("Start", "Gone")]), (None, "connections"), "No node is called"),
        (graph([START, giving()], [("Start", "Given", "true")]), ("Start", "connections"), "outputs are main"),
        (graph([START, START], []), ("Start", "name"), "Two nodes"),
        (graph([], []), (None, None), "needs a trigger"),
        (chain(START, timezone="Mars"), (None, "timezone"), "not a time zone"),
        (chain(node("A", "psot")), ("A", "type"), "no node type"),
        (chain(node("A", "post")), ("A", "operation"), "Choose one of"),
        (chain(node("A", "post", operation="get")), ("A", "post_id"), "required"),
        (chain(listing(exclude_tag=["x"])), ("Posts", "exclude_tag"), "no such field"),
        (chain(listing(query="tag:bug OR")), ("Posts", "query"), "needs a term"),
        (chain(listing(query="tag:{{ json.x }} -categroy:x")), ("Posts", "query"), "no filter"),
        (chain(listing(topic_has="tag:{{ json.x }} -categroy:x")), ("Posts", "topic_has"), "no filter"),
        (chain(listing(categories=["suport"])), ("Posts", "categories"), "Did you mean categories:support?"),
        (chain(listing(created_after="03/04/2026")), ("Posts", "created_after"), "ambiguous"),
        (chain(listing(actor_username="nosuch")), ("Posts", "actor_username"), "No member"),
        (chain(listing(actor_username="sam", query="assigned_to:*")), ("Posts", "query"), "needs staff"),
        (chain(listing(actor_username="sam", exclude_tags=["legal-hold"])), ("Posts", "exclude_tags"), "cannot see"),
        (chain(new_topic(category="nosuch")), ("Report", "category"), "not found"),
        (chain(new_topic(title="{{ 1 + }}")), ("Report", "title"), "not an expression"),
        (chain(new_topic(deliver_to="discourse")), ("Report", "deliver_to"), "POSTSFILTER_DISCOURSE_URL"),
        (chain(node("A", "code", code="x = (")), ("A", "code"), "line 1"),
        (chain(node("A", "if", condition="json.n > 1")), ("A", "condition"), "always true"),
        (
            chain(node("A", "merge", {"include_outputs_from": ["A"]})),
            ("A", "include_outputs_from"),
            "leads to this one",
        ),
        (chain(node("A", "trigger:schedule", cron="61 * * * *")), ("A", "cron"), "bad minute"),
        (chain(node("A", "trigger:schedule")), ("A", "cron"), "either cron or interval"),
        (chain(node("A", "email", to=["nobody"], subject="S", body="B")), ("A", "to"), "not an e-mail address"),
        (
            chain(node("A", "http_request", url="https://example.org", headers={"X-Api-Key": "abc"})),
            ("A", "headers"),
            "exported",
        ),
    ],
)
def test_publishing_names_the_node_and_the_field(definition, place, message):
    status, draft = call_as_ada("post", "workflows/", {"definition": definition})
    assert status == 201
    status, refusal = call_as_ada("post", f"workflows/{draft['id']}/publish/")
    (error,) = refusal["errors"]
    assert (status, (error["node"], error["field"])) == (400, place)
    assert message in error["message"]
    assert call_as_ada("get", f"workflows/{draft['id']}/")[1]["state"] == "draft"


def test_a_workflows_life():
    first, second = chain(giving({"version": 1})), chain(giving({"version": 2}))
    route = f"workflows/{call_as_ada('post', 'workflows/', {'definition': first})[1]['id']}/"
    assert call_as_ada("post", "workflows/", {"definition": first})[0] == 409
    assert call_as_ada("post", f"{route}publish/")[1]["version"] == 1
    status, queued = call_as_ada("post", f"{route}runs/", {})
    assert (status, queued["nodes"]["Given"]["status"]) == (202, "queued")

    assert call_as_ada("put", route, {"definition": second, "revision": 1})[1]["has_unpublished_changes"]
    assert call_as_ada("put", route, {"definition": first, "revision": 1})[0] == 409
    assert call_as_ada("post", f"{route}publish/")[1]["version"] == 2
    assert call_as_ada("delete", route)[0] == 409
    drive(Run.objects.get())
    assert call_as_ada("get", f"runs/{queued['id']}/items/?node=Given")[1] == {"results": [{"json": {"version": 1}}]}
    assert (
        call_as_ada("post", f"runs/{queued['id']}/retry/")[0]
        == call_as_ada("post", f"runs/{queued['id']}/cancel/")[0]
        == 409
    )

    assert [each["number"] for each in call_as_ada("get", f"{route}versions/")[1]["results"]] == [2, 1]
    assert (
        "'version': 1"
        in call_as_ada("post", f"{route}restore/", {"version": 1})[1]["definition"]["nodes"][1]["parameters"]["code"]
    )
    assert list(call_as_ada("post", f"{route}runs/", {"draft": True, "until": "Start"})[1]["nodes"]) == ["Start"]
    assert [each["status"] for each in call_as_ada("get", "runs/")[1]["results"]] == ["queued", "success"]


# An approver, a reader of a chart and a webhook's caller need not be admins. Each has tests of its own.
FOR_OTHERS = re.compile(r"approvals/|workflows/pictures/|hooks/")
ROUTES = ["/" + re.sub("<.*?>", "1", str(each.pattern)) for each in urls.urlpatterns]


@pytest.mark.parametrize("route", [route for route in ROUTES if not FOR_OTHERS.search(route)])
def test_all_of_it_is_for_admins_only(route):
    for client, statuses in ((browser_client("mod"), {403}), (browser_client("anonymous"), {302, 401})):
        assert {client.get(route).status_code, client.post(route).status_code} - {405} <= statuses


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_documented_workflow_reads_publishes_and_runs(tmp_path, encoding):
    text = re.search(r"```json\n(.*?)```", (ROOT / "docs" / "workflows.md").read_text(), re.DOTALL)[1]
    (tmp_path / "flow.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_file(tmp_path / "flow.json").as_json() == json.loads(text)
    route = f"workflows/{call_as_ada('post', 'workflows/', {'definition': json.loads(text)})[1]['id']}/"
    assert "this site only" in call_as_ada("post", f"{route}publish/")[1]["notes"][0]["message"]
    call_as_ada("post", f"{route}runs/", {"now": "2026-06-15T12:00Z"})
    assert drive(Run.objects.get()).last[0]["topic"]["title"] == "Urgent on 2026-06-15"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{", "not JSON"),
        (b"\xe9", "not UTF-8"),
        (b"[]", "dictionary"),
        (b'{"format": 2}', "format"),
        (b'"\\u0000"', "NUL"),
        (b" " * 3_000_000, "at most"),
    ],
    ids=range(6),
)
def test_a_bad_file(tmp_path, content, message):
    (tmp_path / "flow.json").write_bytes(content)
    with pytest.raises(InvalidWorkflow, match=message):
        read_file(tmp_path / "flow.json")


def test_the_node_reference_is_what_the_schemas_say():
    assert (ROOT / "docs" / "nodes.md").read_text() == render_reference(), "Run: make docs"
