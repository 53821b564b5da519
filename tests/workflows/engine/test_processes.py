"""The engine, in real processes that are really killed."""

import json
import threading

import pytest

from tests.helpers import CASES, CONFORMANCE
from tests.workflows.helpers import START, chain, giving, graph, listing, mock_server, new_topic, node, until
from tests.workflows.processes import DIE_AFTER, QUICK, REPORT, api_of, ended, start


@pytest.fixture
def cli(cli):
    cli.env |= QUICK
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    return cli


def saved(cli, definition):
    (cli.folder / "flow.json").write_text(json.dumps(definition))
    return "flow.json"


def test_run_workflow(cli):
    case = next(case for case in CASES if case["query"] == "assigned_to:sam OR tag:urgent")
    done = cli("run_workflow", saved(cli, chain(listing(query=case["query"], post_type="all"))), "--json")
    result = json.loads(done.stdout)
    assert (result["status"], result["nodes"]["Posts"]["warnings"], result["nodes"]["Posts"]["error"]) == (
        "success",
        [],
        None,
    )
    assert [item["json"]["post"]["id"] for item in result["nodes"]["Posts"]["items"]] == case["ids"]["ada"]
    assert f"Posts: {len(case['ids']['ada'])} items" in done.stderr
    for parameters in ({"actor_username": "nosuch"}, {"nosuch": 1}):
        result = json.loads(cli("run_workflow", saved(cli, chain(listing(**parameters))), "--json", status=1).stdout)
        assert (result["status"], "nosuch" in result["nodes"]["Posts"]["error"]) == ("error", True)


def test_killed_at_every_node_a_run_finishes_and_its_topic_exists_once(cli):
    with api_of(cli, "--no-worker") as call:
        route = start(call, REPORT, "Report")
        for each in REPORT["nodes"]:
            cli("shell", "-c", DIE_AFTER.format(name=each["name"], command=["worker"]), status=-9)
            assert call(route)["nodes"][each["name"]]["status"] == "running"
    with api_of(cli) as call:
        run = ended(call, route)
        assert (run["status"], [each["tries"] for each in run["nodes"].values()]) == ("success", [2, 2, 2, 2])
        assert call("posts/count/?keywords=quokka") == {"count": 1}


@pytest.mark.full
def test_a_worker_that_is_stopped_leaves_its_run_to_the_next(cli):
    waiting = node("Wait", "code", code="import time\ntime.sleep(8)\nreturn {}")
    with api_of(cli) as call:
        route = start(call, chain(waiting, new_topic()), "Waiting")
        until(lambda: call(route)["nodes"]["Wait"]["status"] == "running")
    with api_of(cli) as call:
        run = ended(call, route)
        assert (run["status"], run["nodes"]["Wait"]["tries"]) == ("success", 2)


def test_a_killed_command_given_again_finishes_its_run(cli):
    cli("shell", "-c", DIE_AFTER.format(name="Report", command=["run_workflow", saved(cli, REPORT)]), status=-9)
    assert "Going on with run 1" in cli("run_workflow", "flow.json").stderr
    assert cli("posts", "keywords:quokka", "--count").stdout == "1\n"


def test_limits_cancelling_retries_and_branches_in_one_worker(cli):
    both_arrived, answers = threading.Barrier(2), [(503, {}), (503, {}), (200, {})]

    def answer(request):
        return answers.pop(0) if request.path == "/flaky" else (200, both_arrived.wait(timeout=60))

    with mock_server(answer) as server, api_of(cli) as call:
        endless = start(call, chain(node("Code", "code", {"timeout_seconds": 1}, code="while True: pass")), "Endless")
        bomb = start(call, chain(node("Code", "code", code="x = []\nwhile True: x.append('a' * 99999)")), "Bomb")
        assert "time limit of 1 seconds" in ended(call, endless)["error"]
        assert "out of memory" in ended(call, bomb)["error"]

        slow = start(call, chain(node("Code", "code", code="while True: pass"), new_topic()), "Slow")
        until(lambda: call(slow)["nodes"]["Code"]["status"] == "running")
        assert call(f"{slow}cancel/", {})["nodes"]["Code"]["status"] == "cancelled"

        patience = {"retries": 1, "retry_wait_seconds": 0.1}
        flaky = start(call, chain(node("Get", "http_request", patience, url=f"{server.url}/flaky")), "Flaky")
        assert (ended(call, flaky)["status"], len(answers)) == ("error", 1)
        call(f"{flaky}retry/", {})
        assert ended(call, flaky)["status"] == "success"

        # Each request is answered only once the other has arrived.
        nodes = [START, *(node(name, "http_request", url=server.url) for name in "AB"), node("Merge", "merge")]
        parallel = start(call, graph(nodes, [("Start", "A"), ("Start", "B"), ("A", "Merge"), ("B", "Merge")]), "Both")
        assert ended(call, parallel)["nodes"]["Merge"]["outputs"] == {"main": 2}
        assert call("posts/count/?keywords=quokka") == {"count": 0}


def test_two_workers_fire_a_tick_once_and_the_survivor_finishes_the_others_run(cli):
    release = threading.Event()
    with mock_server(lambda request: (200, release.wait(120))) as server, api_of(cli, "--no-worker") as call:
        workers = [cli.start("worker")]
        try:
            held = start(call, chain(node("Wait", "http_request", url=server.url), new_topic(title="Held")), "Held")
            until(lambda: server.requests)
            workers.append(cli.start("worker"))
            assert "running" in workers[1].stdout.readline()
            ticking = chain(
                node("Tick", "trigger:schedule", interval="1 second"), new_topic(raw="{{ json.scheduled_at }}")
            )
            cli("import_workflow", saved(cli, ticking), "--publish")
            until(lambda: call("posts/count/?keywords=quokka")["count"] >= 6)
            assert len(server.requests) == 1
            workers[0].kill()
            until(lambda: len(server.requests) == 2)
            release.set()
            assert ended(call, held)["status"] == "success"
        finally:
            release.set()
            for worker in workers:
                worker.kill()
                worker.communicate()
        times = [post["raw"] for post in call("posts/?keywords=quokka&limit=1000")["results"]]
        assert len(times) == len(set(times))
        assert call("posts/count/?keywords=held&usernames=system") == {"count": 1}
        assert len({request.headers["Idempotency-Key"] for request in server.requests}) == 1


COUNT_HISTORY = """
from dbos import DBOS
from postsfilter_workflows.engine import dispatch, worker
from postsfilter_workflows.models import ItemChunk, Run
with worker.engine():
    dispatch.delete_expired()
    print(Run.objects.count(), ItemChunk.objects.count(), len(DBOS.list_workflows()))
"""


@pytest.mark.full
def test_retention_covers_the_engines_tables(cli):
    cli("import_workflow", saved(cli, chain(giving({"a": 1}))))
    assert json.loads(cli("export_workflow", "test").stdout)["nodes"][1]["name"] == "Given"
    cli("run_workflow", "Test")
    assert cli("shell", "-v0", "-c", COUNT_HISTORY).stdout == "1 2 1\n"
    assert cli("shell", "-v0", "-c", COUNT_HISTORY, POSTSFILTER_RUN_RETENTION_DAYS="0.000001").stdout == "0 0 0\n"
