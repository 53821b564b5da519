"""A secret that is typed into a workflow is never exported, and the rest of the work is kept."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from postsfilter_workflows.models import Version, Workflow
from postsfilter_workflows.services import runs
from tests.helpers import browser_client, output_of
from tests.workflows.admin_requests import call_as_ada
from tests.workflows.helpers import chain, drive, giving, mock_server, node

pytestmark = pytest.mark.usefixtures("forum")

KEY = "hunter2hunter2hunter2"
URL = "https://example.org/hook"


def sending(**parameters):
    return chain(giving({"kept": 1}), node("Send", "http_request", **{"url": URL} | parameters))


@pytest.mark.parametrize(
    "parameters",
    [
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Api-Key": f"{KEY}{{{{ json.kept }}}}"}},
        {"headers": {"X-Password": "hunter2"}},
        {"headers": {"X-Anything": "Bearer hunter2"}},
        {"headers": '{"Cookie": "session=hunter2", '},
        {"headers": {"Authorization": f"Bearer {KEY} {{{{ secr"}},
        {"url": "https://ann:hunter2@example.org/{{ json.kept }}"},
        {"url": f"https://{KEY}@example.org/"},
    ],
    ids=range(8),
)
def test_a_draft_is_saved_without_it_and_cannot_be_published(parameters):
    status, made = call_as_ada("post", "workflows/", {"definition": sending(**parameters)})
    route = f"workflows/{made['id']}/"
    saved = call_as_ada("put", route, {"definition": sending(**parameters), "revision": 1})[1]
    assert "hunter2" not in json.dumps([made, saved, Workflow.objects.get().draft])
    assert (status, saved["definition"]["nodes"][1]) == (201, giving({"kept": 1}))
    place = ("Send", *parameters)
    assert [(each["node"], each["field"]) for each in made["notes"] + saved["notes"]] == [place] * 2
    assert (
        call_as_ada("put", route, {"definition": saved["definition"], "revision": 2})[1]["definition"]
        == saved["definition"]
    )
    status, refusal = call_as_ada("post", f"{route}publish/")
    assert (status, {(each["node"], each["field"]) for each in refusal["errors"]}) == (400, {place})


@pytest.mark.parametrize(
    "parameters",
    [
        {"url": f"{URL}?a={{{{ json.kept }}}}&apiKey=hunter2&b=1"},
        {"url": f"{URL}?key={KEY}"},
        {"url": f"https://hooks.slack.com/services/T0/B0/{KEY}"},
        {"url": f"https://discord.com/api/webhooks/12/{KEY}"},
        {"url": f"https://api.telegram.org/bot12:{KEY}/sendMessage"},
        {"body": {"logins": [{"user": "ann", "password": "hunter2"}]}},
        {"body": "grant_type=client_credentials&client_secret=hunter2"},
        {"body": '{"n": {{ json.kept }}, "access_token": "hunter2"}'},
    ],
    ids=range(8),
)
def test_one_that_the_first_release_accepted_is_published_with_a_warning_but_not_exported(parameters, capsys):
    made = call_as_ada("post", "workflows/", {"definition": sending(**parameters)})[1]
    route = f"workflows/{made['id']}/"
    assert call_as_ada("get", route)[1]["definition"]["nodes"][2] == sending(**parameters)["nodes"][2]
    status, published = call_as_ada("post", f"{route}publish/")
    warned = [(each["field"], each["level"]) for each in made["notes"] + published["notes"]]
    assert (status, warned) == (200, [(*parameters, "warning")] * 2)
    for text in (output_of("export_workflow", "Test"), browser_client("ada").get(f"/{route}export/").text):
        assert ("hunter2" in text, "[secret-removed]" in text) == (False, True)
    assert "is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "parameters",
    [
        {"headers": {"Authorization": 'Token token={{ secret("HOOK") }}', "Accept": "text/plain"}},
        {"headers": {"Cookie": "s={{ secret('HOOK') }}; lang=en", "Idempotency-Key": KEY}},
        {"headers": {"Authorization": "Bearer ", "X-Api-Key": ""}},
        {"url": "https://ann:{{ secret('HOOK') }}@example.org:8443/a@b?token={{ json.get('a=b', 1) }}&key=name"},
        {"url": "https://hooks.slack.com/services/{{ secret('HOOK') }}"},
        {"body": {"key": "PROJ", "author": "ann", "max_tokens": "100", "text": "Forgot your password: see the FAQ"}},
        {"body": {"token": "{{ 'not a secret' }}"}},
    ],
    ids=range(7),
)
def test_what_is_no_secret_stays(monkeypatch, parameters):
    monkeypatch.setenv("POSTSFILTER_CREDENTIAL_HOOK", KEY)
    made = call_as_ada("post", "workflows/", {"definition": sending(**parameters)})[1]
    assert made["definition"]["nodes"][2] == sending(**parameters)["nodes"][2]
    assert call_as_ada("post", f"workflows/{made['id']}/publish/")[0] == 200


def test_an_imported_file_loses_it_and_its_run_sends_nothing(tmp_path, settings):
    settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"
    with mock_server(lambda request: (200, {})) as server:
        (tmp_path / "flow.json").write_text(json.dumps(sending(url=server.url, headers={"Token": KEY})))
        assert "Send, headers: The value of “Token” is not kept" in output_of("import_workflow", tmp_path / "flow.json")
        file = SimpleUploadedFile("flow.json", (tmp_path / "flow.json").read_bytes())
        browser_client("ada").post("/workflows/", {"file": file})
        headers = [each.draft["nodes"][2]["parameters"]["headers"] for each in Workflow.objects.all()]
        assert headers == [{"Token": "[secret-removed]"}] * 2
        definition, ties = runs.runnable(Workflow.objects.first())
        assert "is not kept" in drive(runs.start(definition, **ties)).error
    assert server.requests == []


def test_one_that_an_earlier_release_stored_still_runs_but_is_never_shown(settings):
    settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"
    with mock_server(lambda request: (200, {"X-Password": request.headers["X-Password"]})) as server:
        stored = sending(url=server.url, headers={"X-Password": KEY})
        workflow = Workflow.objects.create(name="Test", draft=stored)
        workflow.published = Version.objects.create(workflow=workflow, number=1, definition=stored)
        workflow.save()
        definition, ties = runs.runnable(workflow)
        results = [drive(runs.start(definition, dry_run=dry_run, **ties)) for dry_run in (False, True)]
    assert [each.headers["X-Password"] for each in server.requests] == [KEY]
    route = f"workflows/{workflow.pk}/"
    shown = [
        *(json.dumps(each.last) for each in results),
        json.dumps(call_as_ada("get", route)),
        json.dumps(call_as_ada("get", f"{route}versions/")),
        output_of("export_workflow", "Test"),
        browser_client("ada").get(f"/{route}export/").text,
        json.dumps(call_as_ada("post", f"{route}restore/", {"version": 1})),
    ]
    assert [("X-Password" in text, KEY in text) for text in shown] == [(True, False)] * 7
