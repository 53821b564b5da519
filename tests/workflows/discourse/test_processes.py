"""Writing back from real processes, and from the editor in Chromium."""

import json
import signal
import threading

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, button
from tests.cli import wait_for_line
from tests.discourse.server import Server, small_forum
from tests.workflows.discourse.helpers import reply, writes
from tests.workflows.helpers import chain, until
from tests.workflows.web.editor_page import add, stored

MAKE_INCOMPLETE = "from postsfilter.models import SyncState; SyncState.objects.update(loaded_at=None)"


@pytest.fixture
def discourse(cli):
    with Server(small_forum()) as server:
        cli.env |= {
            "POSTSFILTER_DISCOURSE_URL": server.url,
            "POSTSFILTER_DISCOURSE_API_KEY": server.key,
            "POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE": "100000",
            "POSTSFILTER_WORKER_TIMEOUT_SECONDS": "3",
        }
        cli("sync")
        yield server


@pytest.mark.full
def test_a_run_waits_for_the_first_load_and_posts_once_across_a_kill(cli, discourse):
    (cli.folder / "reply.json").write_text(json.dumps(chain(reply())))
    cli("shell", "-c", MAKE_INCOMPLETE)
    discourse.fail("^POST", "slow", seconds=60)
    is_sent = threading.Event()
    discourse.before("^POST", is_sent.set)
    with cli.start("run_workflow", "reply.json") as process:
        try:
            wait_for_line(process, "still being loaded")
            assert not is_sent.is_set()
            cli("sync")
            until(lambda: discourse.forum.where("posts", id=4))
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    finished = cli("run_workflow", "reply.json", "--json")
    assert "interrupted" in finished.stderr
    (item,) = json.loads(finished.stdout)["nodes"]["Write"]["items"]
    assert (item["json"]["post"]["id"], item["json"]["post"]["username"], len(writes(discourse))) == (4, "system", 1)


@pytest.mark.browser
@pytest.mark.no_database
def test_the_editor_writes_to_the_forum_and_says_so(cli, discourse, page):
    expect.set_options(timeout=20_000)
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving() as server:
        page.goto(f"{server.url}/workflows/")
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        button(page, "Log in").click()
        expect(page.get_by_text(f"writes to {discourse.url}")).to_be_visible()
        button(page, "New workflow").click()
        add(page, "manual")
        add(page, "topic move")
        for label, option in (("Topic id", "Uploads fail"), ("Category", "Team")):
            page.get_by_role("combobox", name=label, exact=True).click()
            page.get_by_role("listbox").get_by_role("option", name=option).click()
        expect(page.get_by_text(f"The change appears on {discourse.url}, and here at once.").first).to_be_visible()
        assert stored(page)["nodes"][1]["parameters"]["deliver_to"] == "discourse"
        assert_accessible(page)
        button(page, "Publish").click()
        button(page, "Run now").click()
        expect(page.get_by_role("status")).to_contain_text("The run succeeded")
    assert discourse.forum.get("topics", 1)["category_id"] == 2
