"""Workflows in real processes: serving the API, starting runs, and killing a worker at a chosen node."""

import json
import urllib.request
from contextlib import contextmanager

from tests.workflows.helpers import chain, listing, new_topic, node, until

QUICK = {"POSTSFILTER_WORKER_TIMEOUT_SECONDS": "3", "POSTSFILTER_HTTP_PRIVATE_HOSTS": "127.0.0.1"}

# The node has done its work, and nothing of that has been noted yet.
DIE_AFTER = """
import os, signal, sys
from django.core.management import call_command
from postsfilter_workflows.engine import execution
store = execution.store
execution.store = lambda context, *rest: (
    os.kill(os.getpid(), signal.SIGKILL) if context.node.name == {name!r} else store(context, *rest)
)
call_command(*{command!r})
"""

REPORT = chain(
    listing(actor_username="anonymous"),
    node("Count", "code", code="return {'count': len(items)}"),
    new_topic(raw="{{ json.count }} posts"),
)


@contextmanager
def api_of(cli, *flags, **env):
    key = cli("token", "system").stdout.strip()
    with cli.serving(*flags, **env) as server:

        def call(route, body=None):
            headers = {"Authorization": f"Token {key}", "Content-Type": "application/json"}
            data = None if body is None else json.dumps(body).encode()
            with urllib.request.urlopen(urllib.request.Request(f"{server.url}/api/{route}", data, headers)) as answer:
                return json.load(answer)

        yield call


def start(call, definition, name):
    workflow = call("workflows/", {"definition": definition | {"name": name}})
    run = call(f"workflows/{workflow['id']}/runs/", {})
    return f"runs/{run['id']}/"


def ended(call, route):
    return until(lambda: (run := call(route))["finished_at"] and run)
