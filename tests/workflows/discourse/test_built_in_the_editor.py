"""Three gallery workflows, built from blank with the editor's controls, act once on the Discourse test server."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, button
from tests.reports.mock_model import completion, mock_model
from tests.workflows.discourse.helpers import TEXT, writes
from tests.workflows.discourse.test_processes import discourse  # noqa: F401
from tests.workflows.helpers import mock_server, until
from tests.workflows.web.editor_page import add, card, stored

pytestmark = [pytest.mark.browser, pytest.mark.no_database, pytest.mark.full]


def start_with_query(page, site, name, query):
    page.goto(f"{site}/workflows/")
    button(page, "New workflow").click()
    page.get_by_label("Workflow name").fill(name)
    add(page, "starts matching")
    page.get_by_role("textbox", name="Query").fill(query)
    page.locator("summary").get_by_text("Actor", exact=True).click()
    choose(page, "Actor", "anonymous")


def choose(page, label, option, typed=""):
    box = page.get_by_role("combobox", name=label, exact=True)
    box.click()
    box.press_sequentially(typed)
    page.get_by_role("listbox").get_by_role("option", name=option, exact=True).click()


def list_fields(page):
    """A test of the node lets the next one offer its fields."""
    button(page, "Test up to here").click()
    expect(page.get_by_role("status")).to_contain_text("The test succeeded")


def publish(page):
    assert stored(page)["nodes"][0]["parameters"]["actor_username"] == "anonymous"
    assert_accessible(page)
    button(page, "Publish").click()
    expect(page.locator(".editor-toolbar .chip")).to_have_text("published")


def test_alert_triage_and_close(cli, discourse, page):  # noqa: F811
    expect.set_options(timeout=20_000)
    password, forum = cli("create_admin", "boss").stdout.split()[-1], discourse.forum
    with mock_server(lambda _: (200, {})) as chat, mock_model(lambda _: completion("urgent")) as model:
        env = {"POSTSFILTER_CREDENTIAL_CHAT": chat.url.replace("http", "json"), "POSTSFILTER_SYNC_SECONDS": "1"}
        with cli.serving(**env, **model.env) as server:
            page.goto(f"{server.url}/workflows/")
            page.get_by_label("Username").fill("boss")
            page.get_by_label("Password").fill(password)
            button(page, "Log in").click()

            start_with_query(
                page, server.url, "Alert", "post_type:first before:24 hours ago -topic_has:(post_type:reply)"
            )
            add(page, "notify")
            choose(page, "Secret", "CHAT")
            page.get_by_role("textbox", name="Text").fill("Unanswered: {{ json.post.topic_title }}")
            publish(page)

            start_with_query(page, server.url, "Triage", "post_type:first")
            add(page, "classify")
            for label in ("bug", "urgent"):
                page.get_by_role("combobox", name="Labels").fill(label)
                page.keyboard.press("Enter")
            list_fields(page)
            add(page, "filter")
            choose(page, "Field", "label", typed="lab")
            page.get_by_label("Comparison").select_option("is_not_empty")
            add(page, "approval")
            page.get_by_label("Admins may decide").check()
            list_fields(page)
            add(page, "topic add tags")
            choose(page, "Topic id", "json.post.topic_id", typed="{{ json.post.topic_i")
            choose(page, "Tags", "json.label", typed="{{ json.lab")
            publish(page)
            card(page, "Ask for approval").click()

            start_with_query(page, server.url, "Close", "post_type:first status:open tag:urgent")
            add(page, "topic close")
            page.get_by_role("combobox", name="Topic id").fill("{{ json.post.topic_id }}")
            page.keyboard.press("Enter")
            publish(page)

            # It comes to match the first query only when its 24 hours have passed, a few seconds from now.
            topic = forum.create_topic("Nothing can be saved", TEXT, 1, "kim", created_at=forum.now(5 - 86_400))
            until(lambda: chat.requests and page.request.get(f"{server.url}/api/approvals/").json()["results"])
            page.goto(f"{server.url}/workflows/")
            page.get_by_role("link", name="Triage, run").click()
            expect(page.get_by_role("link", name="Nothing can be saved")).to_be_visible()
            expect(page.get_by_text("Tags: urgent")).to_be_visible()
            assert_accessible(page)
            second_tab = page.context.new_page()
            second_tab.goto(page.url)
            assert writes(discourse) == []
            button(page, "Approve").dblclick()
            expect(page.get_by_text("approved by boss")).to_be_visible()
            page.reload()
            page.go_back()
            expect(button(page, "Approve")).to_have_count(0)
            button(second_tab, "Reject").click()
            expect(second_tab.get_by_role("alert").last).to_contain_text("Nothing was done")
            until(lambda: forum.get("topics", topic)["closed"])
            until(
                lambda: all(run["finished_at"] for run in page.request.get(f"{server.url}/api/runs/").json()["results"])
            )
        cli("sync")
    assert [json.loads(request.body)["message"].strip() for request in chat.requests] == [
        "<p>Unanswered: Nothing can be saved</p>"
    ]
    assert (len(writes(discourse)), len(model.requests)) == (2, 1)
