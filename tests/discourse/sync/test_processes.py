"""The command and the background sync, as real processes beside a forum that is one too."""

import json
import time

import urllib3

from tests.cli import wait_for_line
from tests.discourse.server import WEBHOOK_SECRET, ServerProcess, small_forum
from tests.discourse.sync.helpers import lines


def test_a_killed_first_load_goes_on_and_serve_keeps_it_current(cli, tmp_path):
    forum = small_forum(tmp_path / "forum.sqlite3")
    for number in range(120):
        forum.reply(1, f"Reply {number}", "kim")
    with ServerProcess(forum) as server:
        cli.env |= {
            "POSTSFILTER_DISCOURSE_URL": server.url,
            "POSTSFILTER_DISCOURSE_API_KEY": server.key,
            "POSTSFILTER_DISCOURSE_WEBHOOK_SECRET": WEBHOOK_SECRET,
            "POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE": "100000",
            "POSTSFILTER_PUBLIC": "true",
        }
        server.fail("posts.json.before", "hang", seconds=60)
        with cli.start("sync") as first:
            wait_for_line(first, "Reading posts: ")
            first.kill()
        server.heal()
        server.clear_requests()
        assert "123 posts in 2 topics" in cli("sync").stdout
        assert lines(server).count("GET /posts.json") == 1

        with cli.serving() as site:
            forum.take_webhooks()
            forum.edit_post(2, "Kettles are the cause")
            assert {webhook.deliver(f"{site.url}/hooks/discourse/") for webhook in forum.take_webhooks()} == {200}
            deadline = time.monotonic() + 60
            while not json.loads(urllib3.request("GET", f"{site.url}/api/posts/?q=keywords:kettles").data)["results"]:
                assert time.monotonic() < deadline
                time.sleep(0.1)

    failure = cli("sync", status=1).stderr
    assert "cannot be reached" in failure
    assert server.key not in failure
