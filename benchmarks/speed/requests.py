"""What a REST client waits for. Several sites take turns, so that the machine's drift affects them alike."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from benchmarks.speed import queries
from benchmarks.speed.load import measure_reading
from benchmarks.speed.site import Site, posts_path

_LATEST_ROUNDS, _COSTLY_ROUNDS, _LOAD_ROUNDS = 200, 3, 3
_ROUTES = {"count": ("count/", {}), "chart": ("stats/", {}), "summary": ("summary/", {"group_by": "month"})}


def _take_turns(timers: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    times = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in times) for name in timers}


def measure_latest(sites: dict[str, Site]) -> dict[str, float]:
    timers: dict[str, Callable[[], float]] = {"statement": partial(sites["now"].time_floor, "statement")}
    for name, site in sites.items():
        timers[f"{name} request"] = partial(site.client().time_get, posts_path(""))
        timers[f"{name} page"] = partial(site.time_floor, "page")
    return _take_turns(timers, _LATEST_ROUNDS)


def measure_costly(sites: dict[str, Site]) -> dict[str, dict[str, float]]:
    """The first query is timed on every site, and the others only on this checkout's. Each has its own floor."""
    results = {}
    for query in queries.COSTLY:
        is_first = query == queries.COSTLY[0]
        timers: dict[str, Callable[[], float]] = {}
        for name, site in sites.items() if is_first else [("now", sites["now"])]:
            for kind, (route, params) in _ROUTES.items():
                if name == "now" or kind != "summary":
                    timers[f"{name} {kind}"] = partial(site.client().time_get, posts_path(query, route, **params))
        results[query] = _take_turns(timers, _COSTLY_ROUNDS if is_first else 1)
        results[query] |= _take_turns({"pass": partial(sites["now"].time_floor, "pass")}, 5)
    return results


def measure_clients(sites: dict[str, Site], seconds: float) -> dict[str, Any]:
    turns = [(name, clients) for name in sites for clients in (1, 8)]
    rounds = [
        {f"{name} {clients}": measure_reading(sites[name], clients, seconds / _LOAD_ROUNDS) for name, clients in turns}
        for _ in range(_LOAD_ROUNDS)
    ]
    return {key: sum((each[key] for each in rounds[1:]), rounds[0][key]).figures() for key in rounds[0]}
