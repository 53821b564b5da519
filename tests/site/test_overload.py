"""A real server under callers who ask too much, stall or leave."""

import http.client
import json
import select

import pytest

from tests.workflows.helpers import until

COUNT, EXPORT = "/api/posts/count/endless/", "/api/posts/export/endless/"


def answered(connections, number):
    """Wait until so many of the requests have an answer, and return those."""

    def ready():
        sockets = select.select([each.sock for each in connections], [], [], 0)[0]
        return [each for each in connections if each.sock in sockets]

    until(lambda: len(ready()) >= number, 30)
    return [each.getresponse() for each in ready()]


def test_a_caller_has_a_bounded_share_and_their_queries_end_when_they_leave(cli, serve):
    other = cli("token", "system").stdout.strip()
    origin = "https://app.example.org"
    with serve("--no-worker", POSTSFILTER_CORS_ORIGINS=origin) as site:
        flood = [site.start(COUNT, "greedy", Origin=origin) for _ in range(30)]
        # Two run and eight wait.
        refusals = answered(flood, 20)
        assert [(each.status, each.headers["Retry-After"]) for each in refusals] == [(429, "5")] * 20
        assert refusals[0].headers["Access-Control-Allow-Origin"] == origin
        assert "too many counts" in json.load(refusals[0])["errors"][0]["message"]
        until(lambda: site.count_running() == 2, 30)
        assert site.get(COUNT, Authorization="bearer   greedy").status == 429
        assert [site.get(path, other).status for path in ("/api/posts/", "/api/posts/count/", "/health/")] == [200] * 3
        # Their cheap requests have a share of their own.
        assert site.get("/api/posts/", "greedy").status == 401
        for connection in flood:
            connection.close()
        assert until(lambda: site.get(f"{COUNT}?seconds=0.01", "greedy").text == "stopped", 30)
        until(lambda: site.count_running() == 0, 30)


def test_many_callers_leave_half_of_the_threads_to_cheap_requests(cli, serve):
    other = cli("token", "system").stdout.strip()
    with serve("--no-worker", POSTSFILTER_THREADS="4") as site:
        flood = [site.start(COUNT, f"caller{number}") for number in range(40)]
        # Two run and 32 wait.
        assert [(each.status, each.headers["Retry-After"]) for each in answered(flood, 6)] == [(503, "5")] * 6
        until(lambda: site.count_running() == 2, 30)
        assert [site.get(path, other).status for path in ("/api/posts/", "/health/")] == [200, 200]


def test_a_client_that_stalls_is_dropped_and_its_download_does_not_look_complete(serve):
    with serve("--no-worker", POSTSFILTER_STALL_SECONDS="1", POSTSFILTER_THREADS="4") as site:
        reader = site.start(EXPORT, "slow").getresponse()
        assert reader.read(1_000_000) == b"x" * 1_000_000
        # With so few threads, a caller's second request waits for the end of the first.
        assert site.get(f"{COUNT}?seconds=0.01", "slow").text == "stopped"
        with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
            reader.read()
        assert site.start("/api/topics/", "slow", "POST", b"{", **{"Content-Length": "99"}).getresponse().status == 408
