"""Eight API clients against a real `serve`, while posts are written and a workflow runs."""

import http.client
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from typing import IO, Any
from urllib.parse import urlencode
from uuid import uuid4

from benchmarks.serving import COMMAND, chain

CLIENTS = 8
_SECONDS_BETWEEN_POSTS = 0.1
_SECONDS_FOR_LAST_RUN = 60
_STEPS: list[tuple[str, dict[str, Any]]] = [
    ("action:post", {"operation": "list", "max_results": 200}),
    ("action:code", {"code": "return {'count': len(items)}"}),
]


class _Client:
    """One kept-alive connection. It records the time of each successful request, and counts the failures."""

    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address, timeout=60)
        self.headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        self.milliseconds: list[float] = []
        self.errors = 0

    def request(self, method: str, route: str, body: Any = None) -> bytes | None:
        start = time.perf_counter()
        try:
            self.connection.request(method, f"/api/{route}", None if body is None else json.dumps(body), self.headers)
            response = self.connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            self.fail(f"{method} {route}: {error!r}")
            return None
        if not 200 <= response.status < 300:
            self.fail(f"{method} {route}: {response.status} {answer[:300]!r}")
            return None
        self.milliseconds.append(1000 * (time.perf_counter() - start))
        return answer

    def json(self, method: str, route: str, body: Any = None) -> Any:
        answer = self.request(method, route, body)
        return json.loads(answer) if answer else None

    def fail(self, reason: str) -> None:
        self.errors += 1
        if self.errors <= 3:
            print(reason, file=sys.stderr)


def measure_load(environment: dict[str, str], queries: list[str], reader: str, seconds: float = 60) -> dict[str, float]:
    """`environment` overrides this process's. The forum keeps the topic, replies and runs that this makes."""
    # The rate limit is not what is measured.
    environment = {**os.environ, "POSTSFILTER_REQUESTS_PER_MINUTE": "1000000", **environment}
    reader_token, admin_token = (_token(environment, name) for name in (reader, "system"))
    with tempfile.TemporaryFile("a+") as log:
        with _serving(environment, log) as address, ThreadPoolExecutor(CLIENTS + 2) as threads:
            readers = [_Client(address, reader_token) for _ in range(CLIENTS)]
            writer, runner = _Client(address, admin_token), _Client(address, admin_token)
            first_post = writer.json("POST", "topics/", {"title": "Written under load", "raw": "The first post."})
            workflow = runner.json("POST", "workflows/", {"definition": chain(f"Load {uuid4().hex}", *_STEPS)})
            if not (first_post and workflow):
                raise RuntimeError("The topic or the workflow could not be made.")
            start = time.monotonic()
            end = start + seconds
            written = threads.submit(_write, writer, first_post["topic_id"], end)
            runs = threads.submit(_run, runner, workflow["id"], end)
            for reading in [threads.submit(_read, client, queries, n, end) for n, client in enumerate(readers)]:
                reading.result()
            elapsed = time.monotonic() - start
            made = {"posts_written": written.result(), "workflow_runs": runs.result()}
        log.seek(0)
        logged = [line for line in log if re.search("Traceback|locked|^ERROR", line)]
    sys.stderr.writelines(logged[:10])
    times = [ms for client in readers for ms in client.milliseconds]
    percentiles = statistics.quantiles(times, n=100, method="inclusive") if len(times) > 1 else [math.nan] * 99
    return {
        "requests_per_second": len(times) / elapsed,
        "p50_ms": percentiles[49],
        "p99_ms": percentiles[98],
        **made,
        "errors": len(logged) + sum(client.errors for client in (*readers, writer, runner)),
    }


def _token(environment: dict[str, str], name: str) -> str:
    return subprocess.check_output([*COMMAND, "token", name], env=environment, text=True).strip()


@contextmanager
def _serving(environment: dict[str, str], log: IO[str]) -> Iterator[str]:
    command = [*COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            address = re.search(r"http://([^/]+)", server.stdout.readline() if server.stdout else "")
            if address is None:
                log.seek(0)
                raise RuntimeError(f"The server did not start: {log.read()}")
            yield address[1]
        finally:
            server.terminate()


def _read(client: _Client, queries: list[str], number: int, end: float) -> None:
    with closing(client.connection):
        for query in islice(cycle(queries), number * len(queries) // CLIENTS, None):
            if time.monotonic() >= end:
                return
            client.request("GET", f"posts/?{urlencode({'q': query})}")


def _write(client: _Client, topic_id: int, end: float) -> int:
    written = 0
    with closing(client.connection):
        while time.monotonic() < end:
            written += bool(
                client.request("POST", f"topics/{topic_id}/replies/", {"raw": f"A common reply, {written}."})
            )
            time.sleep(_SECONDS_BETWEEN_POSTS)
    return written


def _run(client: _Client, workflow_id: int, end: float) -> int:
    succeeded = 0
    with closing(client.connection):
        while time.monotonic() < end:
            run = client.json("POST", f"workflows/{workflow_id}/runs/", {"draft": True})
            while run and run["finished_at"] is None and time.monotonic() < end + _SECONDS_FOR_LAST_RUN:
                time.sleep(0.25)
                run = client.json("GET", f"runs/{run['id']}/")
            if run and run["status"] == "success":
                succeeded += 1
            elif run:
                client.fail(f"Run {run['id']} is {run['status']}: {run['error']}")
    return succeeded
