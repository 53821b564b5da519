"""A community manager imports a forum, explores it, saves a filter, schedules a weekly report, and imports a newer
export a week later. Nothing that they made is lost, and a category that has become private is gone from public results.
"""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.helpers import write_jsonl
from tests.reports.mock_model import completion, mock_model

pytestmark = [pytest.mark.browser, pytest.mark.no_database]

expect.set_options(timeout=20_000)

# The category that becomes private, and the title, text and tag that occur only in it.
PRIVATE = re.compile("billing|refund|invoice", re.IGNORECASE)
START = datetime.now(UTC)


def export(path, is_later):
    """The later one has a week's more posts, Billing for staff alone, and Ideas renamed."""
    records = [
        {"type": "forum", "format": 1, "name": "Acme", "url": "https://forum.example"},
        {"type": "member", "id": 1, "username": "sam"},
        {"type": "group", "id": 1, "name": "staff"},
        {"type": "category", "id": 1, "name": "Support"},
        {"type": "category", "id": 2, "name": "Billing", "readers": [1] if is_later else None},
        {"type": "category", "id": 3, "name": "Wishes" if is_later else "Ideas"},
        {"type": "tag", "id": 1, "name": "bug"},
    ]
    topics = [(1, "Upload fails", -1), (2, "Refund is late", -1), (3, "Dark mode", -1)]
    topics += [(1, "Search is slow", 60), (2, "Invoice is wrong", 60), (3, "Polls", 60)] * is_later
    for number, (category, title, hours) in enumerate(topics, 1):
        made = {"id": number, "author": 1, "created_at": (START + timedelta(hours=hours)).isoformat()}
        records.append({"type": "topic", **made, "title": title, "category": category, "tags": [1]})
        records.append({"type": "post", **made, "topic": number, "number": 1, "raw": f"{title}, again."})
    return write_jsonl(path, records)


def naming_every_topic(request):
    return completion("People wrote: " + "; ".join(re.findall(r"## Topic \d+: ([^|]+) \|", request.prompt)))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go(page, section):
    page.get_by_role("navigation", name="Site").get_by_role("link", name=section).click()


def write(page, query):
    page.locator(".cm-content").press("ControlOrMeta+a")
    page.keyboard.insert_text(query)


def explore_and_save(page):
    expect(page.locator("#count")).to_have_text("3 posts")
    write(page, "refund is late")
    expect(page.locator("#feedback .sentence")).to_contain_text("mentioning “refund” or “late”")
    expect(page.locator("#feedback .error")).to_have_count(0)
    write(page, "category:support,billing,ideas")
    with page.expect_navigation():
        button(page, "Search").click()
    expect(page.locator(".facets")).to_contain_text("Billing")
    page.get_by_text("Save", exact=True).click()
    page.get_by_label("Name", exact=True).fill("Customers")
    page.get_by_label("Share its name").check()
    button(page, "Save filter").click()
    expect(page.get_by_text("saved:Customers")).to_be_visible()


def schedule_and_run(page):
    go(page, "Reports")
    page.get_by_role("link", name="New report").click()
    page.get_by_label("Name", exact=True).fill("This week")
    page.get_by_label("Categories", exact=True).fill("Support\nBilling\nIdeas")
    button(page, "Save and run now").click()
    return open_the_post(page)


def open_the_post(page):
    page.get_by_role("link", name="Open the post that it made").click(timeout=60_000)
    page.wait_for_url("**/t/**")
    return page.url


@pytest.mark.full
def test_a_week(cli, page, tmp_path):
    cli("import_forum", export(tmp_path / "first.jsonl", is_later=False))
    with mock_model(naming_every_topic) as model, cli.serving(POSTSFILTER_PUBLIC="on", **model.env) as server:
        server.stdout.readline()
        page.goto(server.stdout.readline().strip())
        page.get_by_label("Username").fill("manager")
        for field in page.locator("[type=password]").all():
            field.fill("a long enough phrase")
        button(page, "Make admin").click()
        explore_and_save(page)
        first_report = schedule_and_run(page)
        visitor = page.context.browser.new_context(base_url=server.url).request
        assert PRIVATE.search(visitor.get("/?q=saved:Customers").text())

        cli("import_forum", export(tmp_path / "second.jsonl", is_later=True))

        # What they made is there, and says what has changed under it.
        go(page, "Saved")
        expect(page.locator("section > .warning")).to_have_text(re.compile("No category is called “ideas”"))
        page.get_by_role("link", name="Customers").click()
        expect(page.locator("#count")).to_have_text("4 posts")
        page.get_by_label("View as").fill("anonymous")
        button(page, "Apply filters").click()
        expect(page.locator("#count")).to_have_text("2 posts")
        go(page, "Reports")
        expect(page.get_by_text("Next on Mon")).to_be_visible()
        expect(page.locator(".warning")).to_contain_text(
            ["“Ideas” does not exist", "cannot see the category “Billing”"]
        )

        # Last week's report quotes what was public then, until they take it down.
        assert "Refund is late" in visitor.get(first_report).text()
        expect(page.get_by_text("Its run used the category “Billing”.")).to_be_visible()
        page.once("dialog", lambda dialog: dialog.accept())
        button(page, "Delete the post").click()
        expect(page.get_by_role("heading", name="Reports")).to_be_visible()
        assert visitor.get(first_report).status == 404

        csrf = {"X-CSRFToken": page.locator("[name=csrfmiddlewaretoken]").first.input_value()}
        next_week = {"now": (START + timedelta(days=7)).isoformat()}
        run = page.request.post(f"{server.url}/api/workflows/1/runs/", data=next_week, headers=csrf).json()
        page.goto(f"{server.url}/workflows/runs/{run['id']}/")
        report = visitor.get(open_the_post(page)).text()
        assert "People wrote: Search is slow</p>" in report
        assert "was not found, so posts may be missing" in report
        assert not PRIVATE.search(report + model.requests[-1].body)

        for route in ("/", "/totals/stats/", "/api/posts/", "/api/posts/stats/", "/api/posts/export/"):
            assert "Support" in (text := visitor.get(route).text()), route
            # Sharing a filter shows its text, which is the manager's own.
            assert not PRIVATE.search(text.replace("support%2Cbilling", "")), route
        for route in ("/api/filters/complete/?q=category:", "/api/filters/category/values/"):
            assert re.findall("support|billing|wishes", visitor.get(route).text())[-1] == "wishes"
            assert not PRIVATE.search(visitor.get(route).text())
        queries = ("tag:bug", "saved:Customers", "category:billing", "category:2", "keywords:refund,invoice")
        counts = [visitor.get("/api/posts/count/", params={"q": query}).json()["count"] for query in queries]
        assert counts == [4, 2, 0, 0, 0]
        assert {visitor.get(route).status for route in ("/t/refund-is-late/2/1", "/api/posts/2/")} == {404}
    assert cli("posts", "tag:bug", "--format", "ids").stdout.split() == ["6", "4", "3", "1"]
