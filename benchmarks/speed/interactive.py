"""How soon completion, the editor's preview and the explorer first answer. Django must be set up."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.test import Client

_REPEATS = 3
# Keys, and names that are common, rare and absent.
_PREFIXES = ("", "ca", "category:", "tag:", "tag:tag4", "group:", "username:", "username:member29", "username:zz")


def measure_interactive(queries: list[str], reader: str) -> dict[str, float]:
    """Time whole requests in this process, taking the median of the repeats of a request."""
    with _admin() as client:

        def complete(text: str) -> Any:
            return client.get("/api/filters/complete/", {"q": text, "position": str(len(text)), "as": reader})

        def preview(query: str) -> Any:
            parameters = {"operation": "list", "query": query, "actor_username": reader}
            body = {"node": {"name": "Posts", "type": "action:post", "parameters": parameters}, "quick": True}
            response = client.post("/api/workflows/preview/", body, content_type="application/json")
            if "list" not in response.json():
                raise RuntimeError(f"There is no preview of {query!r}: {response.json()}")
            return response

        def explore(query: str) -> Any:
            return client.get("/", {"q": query, "as": reader})

        times = {
            "completion": [_milliseconds(complete, text) for text in _PREFIXES],
            "preview": [_milliseconds(preview, query) for query in queries],
            "explorer": [_milliseconds(explore, query) for query in queries],
        }
    summaries: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "worst": max}
    return {f"{name}_{kind}_ms": summary(ms) for name, ms in times.items() for kind, summary in summaries.items()}


@contextmanager
def _admin() -> Iterator[Client]:
    login = User.objects.create(username=f"benchmark-{uuid4().hex}", is_superuser=True)
    client = Client(headers={"Host": "localhost"})
    try:
        client.force_login(login)
        yield client
    finally:
        client.logout()
        login.delete()


def _milliseconds(request: Callable[[str], Any], text: str) -> float:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        response = request(text)
        times.append(1000 * (time.perf_counter() - start))
        if response.status_code != 200:
            raise RuntimeError(f"{request.__name__} answered {response.status_code} for {text!r}.")
    return statistics.median(times)
