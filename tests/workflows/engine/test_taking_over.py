"""Who finishes an interrupted run, and when nobody should. In real processes."""

import json

import pytest

from tests.cli import wait_for_line
from tests.helpers import needing
from tests.postgres_cluster import cluster, find_binaries
from tests.workflows.helpers import chain, giving, mock_server, node, until
from tests.workflows.processes import DIE_AFTER, QUICK, api_of, ended, start

# As a worker does, and then it stops before any queue is polled.
TAKE_OVER = """
from postsfilter_workflows.engine import liveness, dispatch, worker
from dbos import DBOS
with worker.engine():
    (state,) = DBOS.list_workflows(status="PENDING")
    assert liveness.confirm_dead(state.executor_id)
    {recover}
"""

# The node "Killer" takes its worker down once "Innocent" is under way beside it, or has had time to be.
KILLER = """
import os, signal, time
from django.core.management import call_command
from postsfilter_workflows.engine import execution, invocations
from postsfilter_workflows.models import NodeRun
def deadly(context):
    if context.node.name == "Killer":
        while not NodeRun.objects.filter(name="Innocent").exists():
            time.sleep(0.05)
        time.sleep(1)
        os.kill(os.getpid(), signal.SIGKILL)
    if context.node.name == "Innocent":
        time.sleep(3)
    return invocations.iter_invocations(context)
execution.iter_invocations = deadly
call_command("worker")
"""

# PostgreSQL goes away at the worst moment: after the command's own checks, as the engine starts.
PAUSE_BEFORE_LAUNCH = """
import sys, time, pathlib
from dbos import DBOS
from django.core.management import call_command
launch = DBOS.launch
def late():
    print("Launching", file=sys.stderr, flush=True)
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    launch()
DBOS.launch = late
call_command("worker")
"""


@pytest.fixture
def cli(cli):
    cli.env |= QUICK
    return cli


def saved(cli, name, *nodes):
    (cli.folder / name).write_text(json.dumps(chain(*nodes)))
    return name


@pytest.mark.parametrize(
    "recover",
    [
        "dispatch.take_over()",
        # Where release 0.1.0 may have left it: on DBOS's internal queue.
        pytest.param("DBOS.recover_workflows([state.executor_id])", marks=pytest.mark.full),
    ],
)
def test_an_unrelated_command_leaves_an_interrupted_run_alone(cli, recover):
    with mock_server(lambda request: (200, {})) as server:
        hook = node("Hook", "http_request", url=server.url, headers={"X-Key": "{{ secret('KEY') }}"})
        own = ["run_workflow", saved(cli, "own.json", giving({}), hook)]
        cli("shell", "-c", DIE_AFTER.format(name="Given", command=own), status=-9, POSTSFILTER_CREDENTIAL_KEY="own")
        cli("shell", "-c", TAKE_OVER.format(recover=recover))
        # It lasts for longer than DBOS takes to poll its queues.
        other = saved(cli, "other.json", node("Wait", "code", code="import time\ntime.sleep(2.5)\nreturn {}"))
        cli("run_workflow", other, POSTSFILTER_CREDENTIAL_KEY="other")
        assert [request.headers["X-Key"] for request in server.requests] == []
        assert "Going on with run 1" in cli(*own, POSTSFILTER_CREDENTIAL_KEY="own").stderr
        assert [request.headers["X-Key"] for request in server.requests] == ["own"]


@pytest.mark.full
def test_the_same_command_finishes_a_run_that_a_stopped_worker_had_queued(cli):
    own = ["run_workflow", saved(cli, "own.json", giving({}))]
    cli("shell", "-c", DIE_AFTER.format(name="Given", command=own), status=-9)
    cli("shell", "-c", TAKE_OVER.format(recover="dispatch.take_over(); dispatch.enqueue_runs()"))
    assert "Run 1 succeeded" in cli(*own).stderr


@pytest.mark.full
def test_a_worker_finishes_a_killed_commands_run(cli):
    own = ["run_workflow", saved(cli, "own.json", giving({}))]
    cli("shell", "-c", DIE_AFTER.format(name="Given", command=own), status=-9)
    with api_of(cli) as call:
        assert ended(call, "runs/1/")["status"] == "success"


@pytest.mark.full
def test_a_run_that_kills_three_workers_fails_and_the_run_beside_it_does_not(cli):
    with api_of(cli, "--no-worker") as call:
        killer = start(call, chain(node("Killer", "merge", {"on_error": "continue", "retries": 2})), "Killer")
        innocent = start(call, chain(node("Innocent", "merge")), "Innocent")
        for _ in range(3):
            cli("shell", "-c", KILLER, status=-9)
        survivor = cli.start("shell", "-c", KILLER)
        try:
            until(lambda: survivor.poll() or (call(killer)["finished_at"] and call(innocent)["finished_at"]))
        finally:
            survivor.kill()
            survivor.communicate()
        assert (call(killer)["status"], call(innocent)["status"]) == ("error", "success")
        assert "Killer: 3 workers died while running this node" in call(killer)["error"]


@pytest.mark.full
def test_workers_that_are_stopped_do_not_count_as_killed(cli):
    waiting = node("Wait", "code", code="import time\nwhile True:\n    time.sleep(0.1)")
    with api_of(cli, "--no-worker") as call:
        route = start(call, chain(waiting), "Waiting")
        for tries in range(1, 6):
            worker = cli.start("worker")
            try:
                until(lambda tries=tries: (run := call(route))["nodes"]["Wait"]["tries"] == tries or run["finished_at"])
            finally:
                worker.terminate()
                worker.communicate(timeout=60)
        assert call(route)["status"] == "running"


@pytest.mark.full
@pytest.mark.no_database
def test_a_worker_and_a_server_that_start_while_postgresql_is_away_wait_for_it(cli):
    with cluster(needing(find_binaries(), "PostgreSQL's server")) as postgres:
        cli.env["DATABASE_URL"] = postgres.url
        assert "does not exist" in cli("worker", status=1, DATABASE_URL=f"{postgres.url}_typo").stderr
        processes = [cli.start("shell", "-v0", "-c", PAUSE_BEFORE_LAUNCH)]
        try:
            wait_for_line(processes[0], "Launching")
            postgres.crash()
            (cli.folder / "go").touch()
            processes += [cli.start("worker"), cli.start("serve", "--port", "0")]
            for process in processes:
                assert "Waiting up to ten minutes for PostgreSQL" in process.stderr.readline()
            postgres.start()
            assert all("Ctrl-C stops it" in process.stdout.readline() for process in processes)
            with api_of(cli, "--no-worker") as call:
                assert ended(call, start(call, chain(giving({})), "After"))["status"] == "success"
        finally:
            for process in processes:
                process.terminate()
        assert not any("Traceback" in process.communicate(timeout=60)[1] for process in processes)
