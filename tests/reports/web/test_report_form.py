"""A report's page: it shows what its workflow holds, loses nobody's work, and speaks in its own labels."""

import html
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.utils import timezone

from postsfilter.content import markup
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_reports.models import Report
from postsfilter_workflows.models import Run, Workflow
from tests.helpers import NOW, api_client, browser_client, ids
from tests.reports.web.forms import problems, value_of
from tests.workflows.helpers import drive, node


@pytest.fixture(autouse=True)
def _with_model(forum, settings):
    """It is never called."""
    settings.POSTSFILTER_LLM_MODEL, settings.POSTSFILTER_LLM_API_KEY = "openai:mock", "key"


def call(method, route, body=None):
    return getattr(api_client("ada"), method)(f"/api/{route}", body, content_type="application/json")


def stored(**settings):
    report = call("post", "reports/", {"name": "Weekly", **settings}).json()
    assert "errors" not in report
    return report


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.content.decode())).split())


def open_form(report):
    return browser_client("ada").get(f"/reports/{report['id']}/")


def send(report, **fields):
    return browser_client("ada").post(f"/reports/{report['id']}/", {"name": "Weekly", **fields})


def edit_workflow(report, change):
    route = f"workflows/{report['workflow_id']}/"
    workflow = call("get", route).json()
    definition = workflow["definition"]
    change(definition, {each["name"]: each for each in definition["nodes"]})
    assert call("put", route, {"definition": definition, "revision": workflow["revision"]}).status_code == 200


def preview(report):
    run = call("post", f"reports/{report['id']}/runs/", {"dry_run": True}).json()
    Run.objects.filter(pk=run["id"]).update(now=NOW)
    return drive(Run.objects.get(pk=run["id"]))


def test_a_stale_save_is_refused_with_the_input_kept():
    report = stored()
    revision = value_of(open_form(report), "revision")
    assert send(report, revision=revision, tags="bug").status_code == 302
    refused = send(report, revision=revision, period="2 weeks", run="")
    assert (refused.status_code, value_of(refused, "period"), Run.objects.count()) == (409, "2 weeks", 0)
    assert "Tags is stored as “bug”" in text_of(refused)
    assert Report.objects.get().settings["tags"] == ["bug"]
    assert send(report, revision=value_of(refused, "revision"), period="2 weeks").status_code == 302
    assert Report.objects.get().settings["period"] == "2 weeks"


def test_the_api_takes_an_optional_revision_and_its_own_answer():
    report = stored(interval="6 hours", deliver_as="email", recipients=["a@b.example"], category="dev")
    route = f"reports/{report.pop('id')}/"
    del report["workflow_id"]
    assert (report["cron"], report["interval"], report["category"]) == ("", "6 hours", "dev")
    saved = call("put", route, report).json()
    assert {name: saved[name] for name in report} == report | {"revision": report["revision"] + 1}
    assert call("put", route, report).status_code == 409
    assert call("put", route, {"name": "Weekly"}).json()["cron"] == "0 9 * * mon"
    assert call("put", route, {"name": "Weekly", "cron": "0 9 * * *", "interval": "1 day"}).status_code == 400


def test_the_form_shows_what_was_changed_in_the_editor():
    report = stored()
    revision = value_of(open_form(report), "revision")

    def change(definition, nodes):
        definition |= {"name": "Renamed", "timezone": "Asia/Tokyo"}
        nodes["Schedule"] |= {"parameters": {"interval": "2 days"}, "position": [5, 5]}
        nodes["Report"]["parameters"] |= {"period": "3 days", "tags": "bug"}
        nodes["Deliver"]["parameters"] |= {"category": "dev", "author_username": "system"}

    edit_workflow(report, change)
    expected = {"name": "Renamed", "timezone": "Asia/Tokyo", "cron": "", "interval": "2 days", "period": "3 days"}
    expected["category"] = "dev"
    page, answer = open_form(report), call("get", f"reports/{report['id']}/").json()
    assert {name: value_of(page, name) for name in expected} == {name: answer[name] for name in expected} == expected
    assert answer["tags"] == ["bug"]
    assert ("Version 1 runs until" in text_of(page), "cannot keep" in text_of(page)) == (True, False)
    assert send(report, revision=revision).status_code == 409
    assert send(report, **expected, revision=value_of(page, "revision")).status_code == 302
    published = Workflow.objects.get().published.definition
    assert (published["timezone"], published["nodes"][0]["parameters"]) == ("Asia/Tokyo", {"interval": "2 days"})
    assert "runs until" not in text_of(open_form(report))


def test_what_the_form_cannot_keep_is_discarded_only_when_asked():
    report = stored()

    def change(definition, nodes):
        nodes["Deliver"] |= {"retries": 3, "parameters": nodes["Deliver"]["parameters"] | {"author_username": "mod"}}
        definition["nodes"].append(node("Notify", "code", code="return []"))
        definition["connections"].append({"from": "Deliver", "to": "Notify"})

    edit_workflow(report, change)
    assert "The node “Deliver” was changed: Author, Retries. The node “Notify” was added." in text_of(open_form(report))
    assert "Tick “Discard these changes when saving”" in text_of(send(report))
    assert len(Workflow.objects.get().draft["nodes"]) == 5
    assert send(report, discard_changes="on").status_code == 302
    assert "cannot keep" not in text_of(open_form(report))


def test_the_page_opens_whatever_is_left_of_its_workflow():
    report = stored(period="3 days")
    edit_workflow(report, lambda definition, _: definition.update(nodes=[], connections=[], timezone="Nowhere"))
    page = open_form(report)
    assert ("The node “Report” was removed." in text_of(page), value_of(page, "period")) == (True, "3 days")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"period": "weekly"}, "Period: Write a number up to 999 and a unit, such as"),
        ({"sample_size": "three"}, "Sample size: Enter a whole number."),
        ({"sample_size": "0"}, "Sample size: "),
        ({"tags": "x" * 1_001}, "Tags: Ensure this field has no more than 1000 characters."),
        ({"timezone": "Paris"}, "Time zone: This is not a time zone."),
        ({"cron": "", "interval": ""}, "The schedule is empty."),
        ({"interval": "often"}, "Every: Write an interval as"),
        ({"query": "assigned_to:*"}, "Set “Read as” to system."),
        ({"deliver_as": "reply"}, "The topic to reply in, by id: This is required."),
        ({"deliver_as": "email", "recipients": "sam"}, "E-mail recipients: “sam” is not an e-mail address."),
    ],
)
def test_a_refusal_names_the_control(fields, expected):
    refused = browser_client("ada").post("/reports/new/", {"name": "Weekly", **fields})
    (problem,) = problems(refused)
    assert (refused.status_code, Report.objects.count()) == (400, 0)
    assert expected in problem


def test_saving_warns_of_what_is_sure_to_fail():
    PostFactory(
        raw="Private",
        topic=TopicFactory(title="Private", category_id=7),
        created_at=timezone.now() - timedelta(days=10),
    )
    report = stored()
    assert problems(open_form(report)) == []
    send(report, actor_username="system")
    (warning,) = problems(open_form(report))
    assert warning.startswith("A run will fail")
    assert "“Deliver even to those who may not read its sources”" in warning
    assert "_" not in warning.replace("logged_in", "")
    send(report, deliver_as="email", recipients="a@x.example")
    (warning,) = (each for each in problems(open_form(report)) if "POSTSFILTER_BASE_URL" in each)
    assert warning.startswith("Deliver as: ")


def test_recipients_as_people_type_them(settings):
    settings.POSTSFILTER_BASE_URL = "https://site.example"
    report = stored()
    typed = 'a@x.example, b@x.example\r\n"Doe, Jo" <c@x.example>'
    assert send(report, deliver_as="email", recipients=typed, period="1 month").status_code == 302
    assert len(preview(report).last[0]["email"]["to"]) == 3
    assert "cannot keep" not in text_of(open_form(report))


def test_it_is_paused_on_its_page_and_shows_times_in_its_zone():
    report = stored(timezone="Asia/Tokyo")
    preview(report)
    for page in (open_form(report), browser_client("ada").get("/reports/")):
        assert re.search(r"Next on Mon \d+ \w+, 09:00 \(Asia/Tokyo\)", text_of(page))
    assert "15 Jun 2026, 21:00" in text_of(open_form(report))
    for action, is_paused in (("pause", True), ("pause", True), ("save", True), ("resume", False)):
        assert send(report, **{action: ""}).status_code == 302
        assert (Workflow.objects.get().paused, "Paused" in text_of(open_form(report))) == (is_paused, is_paused)


def test_a_report_states_its_dates_and_scope_and_links_to_its_posts():
    report = stored(
        period="1 month", timezone="Europe/Paris", tags=["bug"], exclude_categories=["dev"], query="-keywords:quokka"
    )
    PostFactory(raw="A quokka", topic=TopicFactory(title="Animals"))
    result = preview(report)
    text = result.jsons["Report"][0]["text"]
    first_line = markup.cook(text.splitlines()[0])
    assert re.search(
        r"From 15 May 2026, 14:00 to 15 Jun 2026, 14:00 \(Europe/Paris\)\. Posts .*Dev.*bug.*quokka", first_line
    )
    link = html.unescape(re.search('href="([^"]*)"', first_line)[1])
    linked = ids(parse_qs(urlsplit(link).query)["q"][0], now=timezone.now())
    assert sorted(linked) == sorted(ids("tag:bug -category:dev post_type:regular after:1 month ago before:@now"))
    assert linked
    assert f"| New posts | {len(linked)} |" in text
    assert re.search(r"Each report covers 1 month\. .* Posts .*bug.*, read as anonymous", text_of(open_form(report)))
    run_page = browser_client("ada").get(f"/workflows/runs/{result.run.pk}/")
    assert f'href="/reports/{report["id"]}/"' in run_page.content.decode()
    assert "Run it now" in text_of(run_page)


@pytest.mark.parametrize(
    ("scope", "name"),
    [
        ({"exclude_categories": ["staff"]}, "staff"),
        ({"exclude_tags": ["legal-hold"]}, "legal"),
        ({"exclude_tags": ["merger"]}, "merger"),
        ({"query": "-assigned_to:mod"}, "assigned"),
        ({"query": "-keywords:takeover,the"}, "takeover"),
        ({"query": "-saved:Layoffs"}, "layoffs"),
    ],
)
def test_its_text_names_nothing_that_a_reader_may_not_see(scope, name):
    PostFactory(raw="The takeover", topic=TopicFactory(title="Private", tags=["merger"], category_id=7))
    call("post", "saved-filters/", {"name": "Layoffs", "query": "likes:>900"})
    report = stored(period="1 month", actor_username="ada", allow_wider_audience=True, tags=["bug"], **scope)
    text = preview(report).jsons["Report"][0]["text"].lower()
    assert name not in text
    assert re.match(r"from 15 may .*bug.*, narrowed by conditions that are not shown here\.\n", text)
    assert name in text_of(open_form(report)).lower().partition("open them in the explorer")[0]


def test_run_it_now_runs_only_the_version_that_was_previewed():
    report = stored()
    route = f"/reports/{report['id']}/"
    browser_client("ada").post(route, {"run_version": "1"})
    assert Run.objects.get().dry_run is False
    send(report, period="1 year")
    refused = browser_client("ada").post(route, {"run_version": "1"})
    assert (refused.status_code, Run.objects.count()) == (409, 1)


def test_a_report_of_the_first_release_has_no_changes_to_discard():
    report = stored()
    released = [
        node("Schedule", "trigger:schedule", cron="0 9 29 2 *"),
        node("Refresh", "refresh_forum", {"timeout_seconds": 3600, "retries": 2}),
        node("Report", "report", {"timeout_seconds": 3600, "retries": 1}),
        node(
            "Deliver",
            "email",
            to=["team@example.org"],
            subject="Weekly, {{ run.date }}",
            body="{{ json.text }}",
            allow_wider_audience=None,
        ),
    ]
    edit_workflow(report, lambda definition, _: definition.update(nodes=released))
    settings = {"name": "Weekly", "cron": "0 9 29 2 *", "deliver_as": "email", "recipients": ["team@example.org"]}
    Report.objects.update(settings=settings)
    page = open_form(report)
    assert (value_of(page, "cron"), value_of(page, "period")) == ("0 9 29 2 *", "7 days")
    assert "cannot keep" not in text_of(page)
