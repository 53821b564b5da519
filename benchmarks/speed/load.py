"""API clients that ask for the named pages again and again: alone, or while posts are written and a workflow runs."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any
from uuid import uuid4

from benchmarks.serving import Client, chain, wait_until
from benchmarks.speed import queries
from benchmarks.speed.site import Site, posts_path

_SECONDS_BETWEEN_POSTS = 0.1
_PATHS = [posts_path(case.query) for case in queries.NAMED if not case.is_count]
_STEPS: list[tuple[str, dict[str, Any]]] = [
    ("action:post", {"operation": "list", "max_results": 200}),
    ("action:code", {"code": "return {'count': len(items)}"}),
]


@dataclass(frozen=True)
class Reading:
    milliseconds: list[float]
    seconds: float

    def __add__(self, other: "Reading") -> "Reading":
        return Reading(self.milliseconds + other.milliseconds, self.seconds + other.seconds)

    def figures(self) -> dict[str, float]:
        p99 = statistics.quantiles(self.milliseconds, n=100, method="inclusive")[98]
        return {"requests_per_second": len(self.milliseconds) / self.seconds, "p99_ms": p99}


def measure_reading(site: Site, clients: int, seconds: float) -> Reading:
    """Any answer but 200 fails the benchmark."""

    def read(number: int) -> list[float]:
        client, times = site.client(), []
        for path in islice(cycle(_PATHS), number * len(_PATHS) // clients, None):
            if time.monotonic() >= started + seconds:
                break
            times.append(client.time_get(path))
        return times

    started = time.monotonic()
    with ThreadPoolExecutor(clients) as threads:
        times = [each for of_client in threads.map(read, range(clients)) for each in of_client]
    return Reading(times, time.monotonic() - started)


def measure_mixed(site: Site, seconds: float) -> dict[str, float]:
    """The forum keeps the topic, replies and runs that this makes."""
    writer, runner = site.client("system"), site.client("system")
    first_post = writer.json("POST", "topics/", {"title": "Written under load", "raw": "The first post."})
    workflow = runner.json("POST", "workflows/", {"definition": chain(f"Load {uuid4().hex}", *_STEPS)})
    end = time.monotonic() + seconds
    with ThreadPoolExecutor(2) as threads:
        written = threads.submit(_write, writer, first_post["topic_id"], end)
        runs = threads.submit(_run, runner, workflow["id"], end)
        reading = measure_reading(site, 8, seconds)
    return {**reading.figures(), "posts_written": written.result(), "workflow_runs": runs.result()}


def _write(client: Client, topic_id: int, end: float) -> int:
    written = 0
    while time.monotonic() < end:
        client.json("POST", f"topics/{topic_id}/replies/", {"raw": f"A common reply, {written}."})
        written += 1
        time.sleep(_SECONDS_BETWEEN_POSTS)
    return written


def _run(client: Client, workflow_id: int, end: float) -> int:
    runs = 0
    while time.monotonic() < end:
        route = f"runs/{client.json('POST', f'workflows/{workflow_id}/runs/', {'draft': True})['id']}/"
        wait_until(lambda route=route: client.json("GET", route)["finished_at"], pause=0.25)
        if (run := client.json("GET", route))["status"] != "success":
            raise RuntimeError(f"Run {run['id']} is {run['status']}: {run['error']}")
        runs += 1
    return runs
