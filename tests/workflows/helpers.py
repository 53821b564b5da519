import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from types import SimpleNamespace

from django.utils import timezone

from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import admission, execution, watching
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.models import Run
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.services import runs, waiting, workflows
from tests.helpers import NOW


def node(name, kind, settings=None, **parameters):
    return {
        "name": name,
        "type": kind if ":" in kind else f"action:{kind}",
        "parameters": parameters,
        **(settings or {}),
    }


START = node("Start", "trigger:manual")


def listing(name="Posts", **parameters):
    return node(name, "post", operation="list", **parameters)


def giving(*results, name="Given"):
    return node(name, "code", code=f"return {list(results)!r}")


def new_topic(name="Report", **parameters):
    return node(name, "topic", **{"operation": "create", "title": "Quokka report", "raw": "Text"} | parameters)


def graph(nodes, connections, **fields):
    """A connection is (from, to) or (from, to, output)."""
    links = [dict(zip(("from", "to", "output"), each, strict=False)) for each in connections]
    return {"format": 1, "name": "Test", "nodes": json.loads(json.dumps(nodes)), "connections": links, **fields}


def chain(*nodes, **fields):
    nodes = nodes if nodes[0]["type"].startswith("trigger:") else (START, *nodes)
    return graph(nodes, pairwise(each["name"] for each in nodes), **fields)


def drive(run):
    """The engine's steps one after another, inside the test's transaction. test_processes.py covers the engine."""
    for name, _ in execution.begin_run(run.pk, run.attempt):
        if begun := execution.begin_node(run.pk, run.attempt, name):
            execution.store(begun[0], execution.try_node(*begun), [])
    execution.end_run(run.pk, run.attempt)
    run.refresh_from_db()
    nodes = {row.name: row for row in runs.node_runs(run)}
    jsons = {name: [item["json"] for item in read_items(row)] if row.pk else [] for name, row in nodes.items()}
    return SimpleNamespace(
        run=run, status=run.status, error=run.error, nodes=nodes, jsons=jsons, last=list(jsons.values())[-1]
    )


def execute(definition, **fields):
    try:
        return drive(runs.start(read_definition(definition), **{"now": NOW} | fields))
    except InvalidWorkflow as refusal:
        return SimpleNamespace(status="refused", error=str(refusal))


def run_chain(*nodes, **fields):
    return execute(chain(*nodes), **fields)


def succeeding(*nodes, **fields):
    """The last node's items' json."""
    result = run_chain(*nodes, **fields)
    assert result.status == "success", result.error
    return result.last


def published(*nodes, **fields):
    return workflows.publish(workflows.create(read_definition(chain(*nodes, **fields))).pk)[0]


def work():
    """Do what a worker would, until nothing is left. Return the results of the runs, in order."""
    results = []
    while True:
        watching.follow_log()
        watching.check_due()
        waiting.wake_due()
        if (run := next(admission.admit(), None)) is None:
            return results
        Run.objects.filter(pk=run.pk, started_at=None).update(started_at=timezone.now())
        results.append(drive(Run.objects.get(pk=run.pk)))


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


@contextmanager
def mock_server(answer):
    """On loopback. `answer(request)` gives (status, body) or (status, body, headers), or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode()
            requests.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
            if given := answer(requests[-1]):
                status, content, headers = (*given, {})[:3]
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(content).encode())

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        server.shutdown()
