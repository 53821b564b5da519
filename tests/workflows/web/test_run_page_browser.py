"""A run's page in real Chromium. The test plays the worker, so that it sees each state."""

import pytest
from django.db import connections
from playwright.sync_api import expect

from postsfilter import posting
from postsfilter.testing.factories import MemberFactory, PostFactory, TopicFactory
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run
from postsfilter_workflows.services import runs, workflows
from tests.browser import assert_accessible, button
from tests.helpers import actor
from tests.workflows.admin_requests import admin_client
from tests.workflows.helpers import START, drive, graph, listing, node
from tests.workflows.partial_runs import drive_until

pytestmark = pytest.mark.browser


@pytest.fixture
def site(monkeypatch, transactional_db, live_server, page):
    # Playwright keeps an event loop in this thread, where Django would refuse to query.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    cookies = admin_client().cookies.values()
    page.context.add_cookies([{"name": each.key, "value": each.value, "url": live_server.url} for each in cookies])
    yield live_server.url
    page.goto("about:blank")
    # Under that loop, Django opens connections of its own.
    connections.close_all()


def alerting(*recipients):
    nodes = [
        node("Mail", "email", to=list(recipients), subject="Liked", body="{{ json.post.raw }}"),
        node("Liked", "if", condition="{{ json.post.like_count > 0 }}"),
        listing(),
        START,
    ]
    return read_definition(graph(nodes, [("Start", "Posts"), ("Posts", "Liked"), ("Liked", "Mail", "true")]))


def test_follow_a_run_and_replace_it_after_its_workflow_and_posts_changed(site, page, mailoutbox):
    topic, author = TopicFactory(), MemberFactory()
    _, _, regretted = (
        PostFactory(raw=raw, topic=topic, author=author, like_count=n) for n, raw in enumerate(("Hi", "Yes", "Oops"))
    )
    workflow = workflows.publish(workflows.create(alerting("kept@example.org", "removed@example.org")).pk)[0]
    definition, ties = runs.runnable(workflow)
    run = runs.start(definition, **ties)
    page.goto(f"{site}/workflows/")
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Test, ").click()
    expect(button(page, "Cancel")).to_be_visible()
    page.evaluate("window.sameDocument = true")

    drive_until(run, "Mail")
    expect(page.get_by_role("heading", level=3)).to_have_text(["True: 2 items for Mail", "False: 1 item"])
    expect(page.get_by_role("heading", level=2)).to_have_text(["Start", "Posts", "Liked", "Mail"])
    page.get_by_text("As a table").last.click()
    runs.cancel(run)
    expect(button(page, "Retry from where it stopped")).to_be_visible()
    expect(page.get_by_role("region", name="Items of Liked, false")).to_contain_text("Hi")
    assert page.evaluate("window.sameDocument")

    workflows.save_draft(workflow.pk, alerting("kept@example.org"))
    workflows.publish(workflow.pk)
    posting.delete_post(actor("system"), regretted)
    page.reload()
    expect(page.get_by_text("Version 2 differs in “Mail”.")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("Oops")
    assert_accessible(page)
    page.once("dialog", lambda question: question.dismiss())
    button(page, "Retry from where it stopped").click()
    button(page, "Start a new run of version 2").dblclick()
    expect(button(page, "Cancel")).to_be_visible()
    drive(Run.objects.get(status="queued", version=2))
    expect(page.locator("header .chip")).to_have_text("success")
    assert [(message.to, message.body) for message in mailoutbox] == [(["kept@example.org"], "Yes")]

    page.go_back()
    expect(page.get_by_text("was started in this run's place")).to_be_visible()
    expect(button(page, "Retry from where it stopped")).to_have_count(0)
