"""The pages of reports and research, in real Chromium."""

import re
import threading
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, button
from tests.reports.mock_model import citing, completion, mock_model
from tests.workflows.helpers import until

pytestmark = [pytest.mark.browser, pytest.mark.no_database]


@pytest.fixture
def model(cli):
    """It has one slot. It never answers the question "Hang", and gives `refusals` before anything else."""
    ended = threading.Event()

    def answer(request):
        if "The question:" in request.prompt:
            return ended.wait(60) and None if "Hang" in request.prompt else completion("tag:bug")
        return server.refusals.pop() if server.refusals else citing(request)

    with mock_model(answer) as server:
        server.refusals = []
        cli.env |= server.env | {"POSTSFILTER_LLM_CONCURRENCY": "1"}
        yield server
        ended.set()


def field(page, label):
    return page.get_by_label(label, exact=True)


def write_query(page, query):
    page.locator(".cm-content").press("ControlOrMeta+a")
    page.keyboard.insert_text(query)


def listed(page, workflow_site, route):
    return page.request.get(f"{workflow_site}/api/{route}/").json()["results"]


def suggest_and_cancel(page, workflow_site, model):
    page.goto(f"{workflow_site}/?q=likes:>1")
    page.get_by_label("Or ask in plain words").fill("Hang")
    button(page, "Suggest a query").click()
    until(lambda: model.requests)
    button(page, "Cancel").click()
    expect(page.get_by_text("The suggestion was cancelled.")).to_be_visible()
    page.reload()
    expect(page.locator(".cm-content")).to_have_text("likes:>1")
    expect(button(page, "Cancel")).to_be_hidden()

    typed = {"Ask in plain words": "Bugs?", "What to find out": "Why", "Read as": "sam", "Most posts": "5"}
    page.locator(".cm-content").press("Enter")
    for label, text in typed.items():
        field(page, label).fill(text)
        if label != "What to find out":
            field(page, label).press("Enter")
    assert (len(model.requests), listed(page, workflow_site, "runs")) == (1, [])
    button(page, "Suggest a query").click()
    expect(page.locator(".cm-content")).to_have_text("tag:bug")
    assert {label: field(page, label).input_value() for label in typed} == typed

    cookies = page.context.cookies()
    page.expected_statuses.add(401)
    page.context.clear_cookies(name=re.compile("session"))
    button(page, "Suggest a query").click()
    page.wait_for_url(re.compile("login"))
    page.context.add_cookies(cookies)
    page.goto(workflow_site + parse_qs(urlsplit(page.url).query)["next"][0])
    expect(page.locator(".cm-content")).to_have_text("tag:bug")
    assert {label: field(page, label).input_value() for label in typed} == typed


def estimate_run_and_retry(page, workflow_site, model):
    write_query(page, "category:dev")
    button(page, "Estimate tokens").click()
    expect(page.get_by_text("5 posts would be read")).to_be_visible()
    page.go_back()
    shown = page.locator(".cm-content").inner_text()
    button(page, "Estimate tokens").click()
    expect(page.locator(".meta code")).to_have_text(shown)

    model.refusals.append((400, {"error": {"message": "Out of credit", "param": None}}))
    with page.expect_navigation():
        button(page, "Run this research").click()
    page.evaluate("window.isSamePage = true")
    expect(page.locator(".problem.error")).to_contain_text("Out of credit")
    assert page.evaluate("window.isSamePage")
    assert "{" not in page.locator(".problem.error").inner_text()
    button(page, "Retry").click()
    expect(page.get_by_role("link", name="this", exact=True)).to_be_visible()
    page.get_by_role("link", name="Edit").click()
    expect(page.locator(".cm-content")).to_have_text(shown)
    assert [field(page, label).input_value() for label in ("What to find out", "Read as")] == ["Why", "sam"]


def save_from_a_stale_tab(page):
    editor = page.context.new_page()
    editor.goto(urljoin(page.url, page.get_by_role("link", name="Open its workflow").get_attribute("href")))
    with editor.expect_response(lambda got: got.request.method == "PUT" and "Tokyo" in got.request.post_data):
        field(editor, "Time zone of the workflow").select_option("Asia/Tokyo")
    editor.close()
    page.expected_statuses.add(409)
    field(page, "Tags").fill("bug")
    button(page, "Save and stay paused").click()
    expect(page.get_by_role("alert")).to_contain_text("Time zone is stored as “Asia/Tokyo”")
    expect(field(page, "Tags")).to_have_value("bug")
    page.get_by_role("link", name="open the stored report").click()
    expect(field(page, "Time zone")).to_have_value("Asia/Tokyo")
    expect(field(page, "Discard these changes when saving")).to_have_count(0)


def schedule_preview_and_run(page, workflow_site):
    page.goto(f"{workflow_site}/reports/new/")
    expect(field(page, "Cron expression")).to_be_hidden()
    field(page, "Name").fill("Fridays")
    field(page, "Name").press("Enter")
    field(page, "Period").fill("5 Years")
    field(page, "Fri").check()
    field(page, "Mon").uncheck()
    field(page, "At").fill("17:30")
    assert listed(page, workflow_site, "reports") == []
    page.get_by_role("link", name="Workflows").click()
    page.go_back()
    expect(field(page, "At")).to_have_value("17:30")
    expect(field(page, "Fri")).to_be_checked()
    assert_accessible(page)
    button(page, "Save and preview").click()
    expect(button(page, "Run it now")).to_be_visible()
    assert listed(page, workflow_site, "reports")[0]["cron"] == "30 17 * * fri"

    page.get_by_role("link", name="Back to the report").click()
    field(page, "At").fill("08:15")
    write_query(page, "likes:>=0")
    button(page, "Pause").click()
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    expect(field(page, "At")).to_have_value("08:15")
    expect(page.locator(".cm-content")).to_have_text("likes:>=0")
    expect(page.get_by_text("Your session had ended")).to_be_hidden()
    save_from_a_stale_tab(page)
    field(page, "Repeat").select_option("At an interval")
    page.get_by_role("textbox", name="Every").fill("")
    page.keyboard.type("2 days")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        button(page, "Save and run now").dblclick()
    expect(page.get_by_role("link", name="Open the post that it made")).to_be_visible()
    # A repeat that the page's script cannot stop, as when the first answer was lost.
    assert page.request.fetch(sent.value).url == page.url
    assert sum(run["name"] == "Fridays" and not run["dry_run"] for run in listed(page, workflow_site, "runs")) == 1
    assert listed(page, workflow_site, "reports")[0]["interval"] == "2 days"
    count = page.get_by_role("row", name="New posts").get_by_role("cell").nth(1).inner_text()
    page.get_by_role("region", name="Report", exact=True).get_by_role("link", name="Open them in the explorer").click()
    expect(page.locator("#count")).to_have_text(re.compile(f"^{count} posts"))


def test_research_and_a_report(model, workflow_site, page):
    suggest_and_cancel(page, workflow_site, model)
    estimate_run_and_retry(page, workflow_site, model)
    schedule_preview_and_run(page, workflow_site)
