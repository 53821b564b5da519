"""One token floods the site, while another member asks for a page and a monitor for its health."""

import http.client
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from benchmarks.speed import queries
from benchmarks.speed.site import Site, posts_path

EXPORTS, COUNTS = 110, 105
_OTHER_MEMBER = "member999"


def measure_floods(site: Site, seconds: float) -> dict[str, Any]:
    other = site.client(_OTHER_MEMBER)

    def watch(seconds: float) -> dict[str, Any]:
        times, health, end = [], set(), time.monotonic() + seconds
        while time.monotonic() < end:
            times.append(other.time_get(posts_path("")))
            health.add(site.client().send("GET", "/health/")[0])
            time.sleep(0.05)
        return {"median_ms": statistics.median(times), "worst_ms": max(times), "health": sorted(health)}

    results = {"alone": watch(seconds / 4)}
    floods = {
        "exports": (EXPORTS, posts_path("", "export/")),
        "counts": (COUNTS, posts_path(queries.COSTLY[0], "count/")),
    }
    for name, (clients, path) in floods.items():
        results[name] = _during_flood(site, clients, path, lambda: watch(seconds))
    return results


def _during_flood(site: Site, clients: int, path: str, watch: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Each client sends one request, and reads no more of the answer than its status."""
    has_ended = threading.Event()

    def ask(_: int) -> int:
        client = site.client()
        with closing(client.connection) as connection:
            connection.request("GET", path, headers=client.headers)
            response: http.client.HTTPResponse = connection.getresponse()
            has_ended.wait()
            return response.status

    with ThreadPoolExecutor(clients) as threads:
        statuses = threads.map(ask, range(clients))
        try:
            result = watch()
        finally:
            has_ended.set()
    return result | {"statuses": dict(Counter(statuses))}
