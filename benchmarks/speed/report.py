"""The results as tables and JSON, with every target met or missed."""

import json
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.speed.queries import COSTLY

Results = dict[str, Any]
Row = list[str]


def write(results: Results, folder: Path) -> str:
    name = "sizes" if "sizes" in results else "speed"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(results, indent=1))
    runs = results.get("sizes") or results["seeds"]
    first = next(iter(runs.values()))
    machine = f"{os.cpu_count()} cores, Python {platform.python_version()}, database version {first['version']}."
    table = _table(_sizes(runs) if "sizes" in results else _targets(runs))
    details = (f"## {key}\n\n{_table(_times(run['cases']))}" for key, run in runs.items())
    (folder / f"{name}.md").write_text("\n\n".join([machine, table, *details]) + "\n")
    return f"{machine}\n\n{table}\n\nEvery query's time and the raw figures are in {folder}."


def _table(rows: Iterable[Row]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _times(cases: list[Results]) -> Iterator[Row]:
    def cell(case: Results, side: str) -> str:
        return f"{'>' * (side in case['stopped'])}{case['ms'][side]:,.1f}" if side in case["ms"] else ""

    yield ["Query, in ms", "PostsFilter", "Baseline", "DjangoQL"]
    for case in cases:
        yield [f"`{case['name']}`", *(cell(case, side) for side in ("ours", "baseline", "djangoql"))]


def _judge(target: str, measured: str, is_met: bool) -> Row:
    return [target, measured if is_met else f"{measured} **missed**"]


def _at_most(ratios: Iterable[float], limit: float, unit: str = "×") -> Row:
    values = list(ratios)
    return _judge(f"≤ {limit:.3g}{unit}", ", ".join(f"{value:.3g}{unit}" for value in values), max(values) <= limit)


def _at_least(ratios: Iterable[float], limit: float, unit: str = "×") -> Row:
    values = list(ratios)
    return _judge(f"≥ {limit:,g}{unit}", ", ".join(f"{value:,.4g}{unit}" for value in values), min(values) >= limit)


def _page_times(run: Results) -> list[float]:
    """The first is that of the latest 50."""
    return [case["ms"]["ours"] for case in run["cases"] if not case["is_count"]]


def _speed_up(run: Results, side: str, ours: Callable[[Results], float] = lambda case: case["ms"]["ours"]) -> float:
    return geometric_mean(case["ms"][side] / ours(case) for case in run["cases"] if side in case["ms"])


def _count_losses(run: Results) -> int:
    pairs = ((case["ms"]["ours"], case["ms"]["baseline"]) for case in run["cases"] if "baseline" in case["ms"])
    return sum(ours > max(2 * theirs, theirs + 20) for ours, theirs in pairs)


def _targets(seeds: dict[int, Results]) -> Iterator[Row]:
    first = next(iter(seeds.values()))
    yield [f"{first['posts']:,} posts, seeds {', '.join(map(str, seeds))}", "Before", "Now", "Target", "Measured"]
    yield from _request_rows(first)
    yield from _costly_rows(first["costly"])
    yield from _planner_rows(list(seeds.values()))
    before, now = (first["posts"] / first[name]["seconds"] for name in ("import before", "import"))
    cores = first["import"]["busy_seconds"] / first["import"]["seconds"]
    yield [
        "Import, in posts a second",
        f"{before:,.0f}",
        f"{now:,.0f}, on {cores:.1f} cores",
        *_at_least([now], 6_000, ""),
    ]
    alone = first["floods"]["alone"]["median_ms"]
    for name in ("exports", "counts"):
        flood = first["floods"][name]
        times = f"{flood['median_ms']:.0f} ms, at worst {flood['worst_ms']:.0f}"
        yield [f"A page in a flood of {name}, against alone", "", times, *_at_most([flood["worst_ms"] / alone], 20)]
        health = _judge("200", str(flood["health"]), flood["health"] == [200])
        yield ["… the flood's statuses, and `/health/`", "", str(flood["statuses"]), *health]
    yield ["Eight readers, a writer and a workflow", "", str({k: round(v) for k, v in first["mixed"].items()}), "", ""]
    for name in ("completion", "preview", "explorer"):
        median, worst = (first["interactive"][f"{name}_{kind}_ms"] for kind in ("median", "worst"))
        target = ["", ""] if name == "explorer" else _at_most([worst], 100, " ms")
        yield [name.capitalize(), "", f"{median:.0f} ms, at worst {worst:.0f}", *target]


def _request_rows(run: Results) -> Iterator[Row]:
    latest, clients = run["latest"], run["clients"]
    request, page = ([latest[f"{name} {kind}"] for name in ("before", "now")] for kind in ("request", "page"))
    label = "The latest 50 by `GET /api/posts/`, against `page()`"
    yield [label, *(f"{ms:.1f} ms" for ms in request), *_at_most([request[1] / page[1]], 2)]
    yield ["… `page()`, against before", *(f"{ms:.1f} ms" for ms in page), *_at_most([page[1] / page[0]], 1)]
    yield ["… one hand-written statement", "", f"{latest['statement']:.1f} ms", "", ""]
    one, eight, slow = (
        [clients[f"{name} {number}"][figure] for name in ("before", "now")]
        for number, figure in ((1, "requests_per_second"), (8, "requests_per_second"), (8, "p99_ms"))
    )
    yield ["The named pages, one client", *(f"{rate:.0f} a second" for rate in one), "", ""]
    yield ["… eight, against one", *(f"{rate:.0f} a second" for rate in eight), *_at_least([eight[1] / one[1]], 1.5)]
    yield ["… eight, against before", "", "", *_at_least([eight[1] / eight[0]], 4)]
    label = "… their 99th percentile, against before"
    yield [label, *(f"{ms:,.0f} ms" for ms in slow), *_at_most([slow[1] / slow[0]], 1 / 3)]


def _costly_rows(costly: dict[str, Results]) -> Iterator[Row]:
    named = costly[COSTLY[0]]
    yield ["One pass over a covering index", "", f"{named['pass']:.0f} ms", "", ""]
    for kind, limit in (("count", 10), ("chart", 15), ("summary", 15)):
        before = f"{named[f'before {kind}']:,.0f} ms" if f"before {kind}" in named else ""
        passes = _at_most([named[f"now {kind}"] / named["pass"]], limit, " passes")
        yield [f"The {kind} of `{COSTLY[0]}`", before, f"{named[f'now {kind}']:,.0f} ms", *passes]
        worst = max(costly.values(), key=lambda times: times[f"now {kind}"] / times["pass"])
        passes = _at_most([worst[f"now {kind}"] / worst["pass"]], limit, " passes")
        yield [f"… the slowest of {len(costly)}", "", f"{worst[f'now {kind}']:,.0f} ms", *passes]


def _planner_rows(runs: list[Results]) -> Iterator[Row]:
    yield ["Faster than Discourse's SQL shape", "", "", *_at_least((_speed_up(run, "baseline") for run in runs), 10)]
    ceilings = (_speed_up(run, "baseline", lambda _, run=run: _page_times(run)[0]) for run in runs)
    yield ["… if every page were as quick as the plain one", "", "", "", ", ".join(f"{each:.1f}×" for each in ceilings)]
    yield ["… queries over 2× and 20 ms slower", "", "", *_at_most(map(_count_losses, runs), 0, "")]
    yield ["Faster than DjangoQL, where it can run the query", "", "", "", f"{_speed_up(runs[0], 'djangoql'):.1f}×"]
    pages = list(map(_page_times, runs))
    slowest = ", ".join(f"{max(times):.0f} ms" for times in pages)
    yield ["The slowest page, against the plain one", "", slowest, *_at_most((max(ms) / ms[0] for ms in pages), 30)]
    depths = [case["ms"]["ours"] for case in runs[0]["depths"]]
    deeper = max(deep / first for first, deep in zip(depths[::2], depths[1::2], strict=True))
    yield ["A page at a tenth of the forum, against the first", "", "", *_at_most([deeper], 2)]


def _sizes(sizes: dict[int, Results]) -> Iterator[Row]:
    cells: dict[str, Callable[[Results], str]] = {
        "The latest 50": lambda run: f"{_page_times(run)[0]:.1f} ms",
        "The mean page": lambda run: f"{geometric_mean(_page_times(run)):.0f} ms",
        "The slowest page": lambda run: f"{max(_page_times(run)):,.0f} ms",
        "Applying 100 replies to any topics": lambda run: f"{run['apply']['any']['median_ms']:,.0f} ms",
        "… to long topics": lambda run: f"{run['apply']['long']['median_ms']:,.0f} ms",
        "Import, in posts a second": lambda run: f"{run['posts'] / run['import']['seconds']:,.0f}",
        "Peak memory of the import": lambda run: f"{run['import']['megabytes']:.0f} MB",
        "… of the export": lambda run: f"{run['export']['megabytes']:.0f} MB",
        "… of applying changes": lambda run: f"{run['apply']['megabytes']:.0f} MB",
    }
    yield ["Posts", *(f"{posts:,}" for posts in sizes)]
    for label, cell in cells.items():
        yield [label, *map(cell, sizes.values())]
