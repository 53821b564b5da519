"""`serve --processes`, as real processes."""

import os
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.workflows.helpers import until

COUNT = "/api/posts/count/endless/"


def find_processes(site, number):
    """Stop each process that answers, so that the next request reaches another."""
    ids = []
    try:
        while len(ids) < number:
            ids.append(int(site.get("/pid/").text))
            os.kill(ids[-1], signal.SIGSTOP)
    finally:
        for process_id in ids:
            os.kill(process_id, signal.SIGCONT)
    return ids


def is_listening(site):
    address = urlsplit(site.process.url)
    with socket.socket() as probe:
        return probe.connect_ex((address.hostname, address.port)) == 0


def test_processes_share_one_worker_and_the_limits_and_stop_gracefully(cli, serve):
    token = cli("token", "system").stdout.strip()
    with serve("--processes", "2", POSTSFILTER_REQUESTS_PER_MINUTE="4") as site:
        servers = find_processes(site, 2)
        assert len({*servers, site.process.pid}) == 3
        statuses = []
        for stopped in servers:
            os.kill(stopped, signal.SIGSTOP)
            try:
                statuses += [site.get("/api/posts/", token).status for _ in range(3)]
            finally:
                os.kill(stopped, signal.SIGCONT)
        assert statuses == [200] * 4 + [429] * 2
        until(lambda: site.get("/health/workers/").status == 200, 30)
        assert "<svg" in site.get("/static/admin/img/icon-yes.svg").text

        for server in servers:
            os.kill(server, signal.SIGKILL)
        until(lambda: not any(Path(f"/proc/{server}").exists() for server in servers))
        assert int(site.get("/pid/").text) not in servers

        in_progress = site.start(f"{COUNT}?seconds=3")
        until(site.count_running, 30)
        site.process.terminate()
        assert in_progress.getresponse().read() == b"stopped"
        assert site.process.wait(60) == 0
        assert not is_listening(site)


@pytest.mark.no_database
@pytest.mark.parametrize("ending", [signal.SIGKILL, pytest.param(signal.SIGHUP, marks=pytest.mark.full)])
def test_no_process_outlives_a_killed_supervisor(serve, ending):
    if signal.getsignal(ending) == signal.SIG_IGN:
        pytest.skip("Under nohup, the server rightly goes on.")
    with serve("--processes", "2", "--no-worker") as site:
        find_processes(site, 2)
        site.process.send_signal(ending)
        until(lambda: not is_listening(site), 30)


@pytest.mark.no_database
def test_bad_sizes_are_refused(cli):
    assert "from 1 to 256" in cli("serve", "--processes", "0", status=2).stderr
    assert "POSTSFILTER_THREADS must be" in cli("serve", "--port", "0", status=1, POSTSFILTER_THREADS="two").stderr
