"""What publishing refuses, warns of, and leaves as it was."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from postsfilter.models import Forum
from postsfilter.results import totals
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows.models import Workflow
from tests.helpers import api_client, browser_client, output_of
from tests.workflows.admin_requests import call_as_ada
from tests.workflows.helpers import START, chain, execute, giving, graph, listing, mock_server, new_topic, node

pytestmark = pytest.mark.usefixtures("forum")

REQUEST = node("Send", "http_request", url="https://example.org/")


def draft(definition):
    return f"workflows/{call_as_ada('post', 'workflows/', {'definition': definition})[1]['id']}/"


def findings(definition):
    answer = call_as_ada("post", "workflows/check/", {"definition": definition})[1]
    return answer["errors"], [note for note in answer.get("notes", ()) if note.get("level") == "warning"]


def test_a_stale_revision_is_refused_and_a_pause_can_be_kept():
    route = draft(chain(node("Daily", "trigger:schedule", cron="0 9 * * *")))
    call_as_ada("put", route, {"definition": chain(node("Daily", "trigger:schedule", cron="0 8 * * *")), "revision": 1})
    assert call_as_ada("post", f"{route}publish/", {"revision": 1})[0] == 409
    assert call_as_ada("post", f"{route}publish/", {"revision": 2})[1]["version"] == 1
    assert call_as_ada("post", f"{route}restore/", {"version": 1, "revision": 1})[0] == 409
    call_as_ada("post", f"{route}pause/")
    kept = call_as_ada("post", f"{route}publish/", {"resume": False})[1]
    assert (kept["state"], kept["next_run_at"]) == ("paused", None)
    assert api_client("ada").post(f"/api/{route}publish/").json()["state"] == "published"


def test_restoring_keeps_the_name():
    route = draft(chain(giving({"version": 1})))
    call_as_ada("post", f"{route}publish/")
    call_as_ada("put", route, {"definition": chain(START, name="Renamed"), "revision": 1})
    restored = call_as_ada("post", f"{route}restore/", {"version": 1})[1]
    assert (restored["name"], restored["definition"]["name"], len(restored["definition"]["nodes"])) == (
        "Renamed",
        "Renamed",
        2,
    )


@pytest.mark.parametrize(
    ("last", "field", "message"),
    [
        (new_topic(title="{{ nodes.Givne.error }}"), "title", "No node is called “Givne”"),
        (new_topic(tags=["{{ nodes['Old'].error }}"]), "tags", "No node is called “Old”"),
        (node("A", "template", template="{% if nodes.Old.items %}a{% endif %}"), "template", "“Old”"),
        (node("A", "code", code='return nodes["Old"]["items"]'), "code", "“Old”"),
        (node("A", "if", condition="{{ nodes.A.error }}"), "condition", "does not lead to this node"),
        (
            node("A", "if", {"include_outputs_from": ["Start"]}, condition="{{ nodes.Given.error }}"),
            "condition",
            "include_outputs_from",
        ),
    ],
)
def test_a_reference_to_a_node_that_is_not_there(last, field, message):
    status, refusal = call_as_ada("post", f"{draft(chain(giving({}), last))}publish/")
    ((place, text),) = [((each["node"], each["field"]), each["message"]) for each in refusal.get("errors", ())]
    assert (status, place, message in text) == (400, (last["name"], field), True)


def test_references_that_can_work_and_a_stored_one_that_is_never_reached():
    for last in (
        node("A", "template", template="nodes.Old {{ nodes.Given.error or nodes.get('Old') or 'nodes.Old' }}"),
        node("A", "code", code="nodes = {'a': {}}\nreturn nodes['a']"),
        node("A", "code", code="return {name: 1 for name, _ in nodes.items()}"),
    ):
        assert findings(chain(giving({}), last)) == ([], [])
    assert execute(chain(node("A", "template", template="{{ items or nodes.Old }}"))).status == "success"


@pytest.mark.parametrize(
    ("nodes", "fails"),
    [
        ([listing(categories=["staff"]), new_topic()], True),
        ([listing(), giving({}), REQUEST], True),
        ([listing(topics=[900], exclude_tags=["legal-hold"]), new_topic()], True),
        ([listing(categories=["staff"]), node("Reply", "post", operation="create", topic_id=1, raw="Text")], True),
        ([listing(categories=["staff"]), new_topic(category="staff")], False),
        ([listing(categories=["staff"]), new_topic(allow_wider_audience=True)], False),
        ([listing(actor_username="anonymous"), REQUEST], False),
        ([listing(topics=[900]), new_topic()], False),
        ([listing(topics="{{ 900 }}"), new_topic()], False),
        ([new_topic(), listing()], False),
    ],
)
def test_the_audience_check_is_foreseen(nodes, fails):
    PostFactory(topic=TopicFactory(id=900))
    errors, warnings = findings(chain(*nodes))
    assert errors == []
    expected = [(nodes[-1]["name"], "allow_wider_audience")] if fails else []
    assert [(each["node"], each["field"]) for each in warnings] == expected
    assert ("narrower audience" in execute(chain(*nodes), dry_run=True).error) == fails


def test_the_warning_is_given_on_publishing_and_only_for_the_branch(tmp_path):
    secret = PostFactory(topic=TopicFactory(category_id=7))
    (tmp_path / "flow.json").write_text(
        json.dumps(chain(node("Get", "post", operation="get", post_id=secret.pk), REQUEST))
    )
    printed = output_of("import_workflow", tmp_path / "flow.json", "--publish")
    assert re.search("Published.*“Get”.*the category “Staff”", printed, re.DOTALL)
    assert "“Staff”" in call_as_ada("post", f"workflows/{Workflow.objects.get().pk}/publish/")[1]["notes"][0]["message"]
    assert findings(graph([START, listing(), REQUEST], [("Start", "Posts"), ("Start", "Send")])) == ([], [])
    Forum.objects.update(login_required=True)
    assert "requires a login" in findings(chain(listing(topics="{{ 1 }}"), REQUEST))[1][0]["message"]


@pytest.mark.parametrize(("page_seconds", "is_warned"), [(60, True), (1e-9, False)])
def test_on_a_large_forum_publishing_does_not_wait_for_the_warning(monkeypatch, page_seconds, is_warned):
    for name, value in {"SMALL_FORUM_POSTS": 0, "BUDGET_SECONDS": 0, "PAGE_SECONDS": page_seconds}.items():
        monkeypatch.setattr(totals, name, value)
    published = call_as_ada("post", f"{draft(chain(listing(categories=['staff']), REQUEST))}publish/")[1]
    assert (published["state"], bool(published["notes"])) == ("published", is_warned)


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        (chain(node("A", "merge", {"retries": "three"})), "Write a whole number."),
        (chain(node("A", "merge", {"retries": 11})), "Write 10 or less."),
        (chain(node("A", "merge", {"position": "top"})), "This must be a list."),
        (chain(START, name="a\nb"), "A name cannot hold a line break, a tab or another control character."),
        (chain(START, name="a" * 101), "Write at most 100 characters."),
        (chain(listing(memory_cap_mb="a lot")), "Write a number."),
        (chain(listing(post_type="any")), "Choose regular, first, reply or all."),
        (chain(listing(tags=[{}])), "This must be a text."),
        (chain(new_topic(title="")), "This cannot be empty."),
    ],
)
def test_a_wrong_value_is_told_its_cure(definition, message):
    assert [each["message"] for each in findings(definition)[0]] == [message]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n  "a" 1}', "flow.json: this is not JSON. The first mistake is on line 2, column 7."),
        (b"[]", "This is not a workflow"),
        (
            json.dumps(chain(node("A", "merge", {"timeout_seconds": 0}))).encode(),
            "A, Time limit in seconds: Write more",
        ),
    ],
)
def test_an_uploaded_file_that_is_no_workflow(content, message):
    response = browser_client("ada").post("/workflows/", {"file": SimpleUploadedFile("flow.json", content)})
    assert (response.status_code, message in response.text) == (400, True)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((502, "<html><h1>Oops</h1></html>", {"Content-Type": "text/html"}), "502 (Bad Gateway). Try again later"),
        ((403, {"error": {"code": 7, "message": "Key expired"}}), "403 (Forbidden): “Key expired”. Check the key"),
    ],
)
def test_a_servers_refusal_is_put_in_words(settings, answer, message):
    settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"
    with mock_server(lambda request: answer) as server:
        assert (
            f"Send: The server answered {message}" in execute(chain(node("Send", "http_request", url=server.url))).error
        )
