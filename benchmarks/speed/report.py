"""The results as a table, a chart and JSON, with every target met or missed."""

import json
import os
import platform
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.speed.chart import draw
from benchmarks.speed.queries import NAMED

Results = dict[str, Any]
# What was measured, as text, and whether that meets the target. None where there is no target.
Finding = tuple[str, bool | None]


def write(results: dict[str, Results], folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    draw(
        {database: result["full"]["cases"][: len(NAMED)] for database, result in results.items()}, folder / "speed.png"
    )
    posts = next(iter(results.values()))["full"]["posts"]
    versions = ", ".join(f"{database} {result['full']['version']}" for database, result in results.items())
    machine = f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}"
    heading = f"{posts:,} posts. {machine}, {versions}."
    text = "\n\n".join([heading, _targets(results, _findings), apply_table(results), _times(results)]) + "\n"
    (folder / "speed.md").write_text(text)
    return f"{text}\nThis table, its chart and the raw figures are in {folder}."


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _times(results: dict[str, Results]) -> str:
    sides = {"ours": "ours", "baseline": "baseline", "djangoql": "DjangoQL"}
    rows = [["Query, in ms", *(f"{database}: {label}" for database in results for label in sides.values())]]
    for per_database in zip(*(result["full"]["cases"] for result in results.values()), strict=True):
        name = (
            f"`{per_database[0]['name']}`"
            if per_database[0]["name"] == per_database[0]["query"]
            else per_database[0]["name"]
        )
        rows.append([name, *(_cell(case, side) for case in per_database for side in sides)])
    return _table(rows)


def _cell(case: Results, side: str) -> str:
    if side not in case["ms"]:
        return ""
    milliseconds = case["ms"][side]
    text = f"{milliseconds:.1f}" if milliseconds < 100 else f"{milliseconds:,.0f}"
    return f">{text}" if side in case["stopped"] else text


def apply_table(results: dict[str, Results]) -> str:
    return _targets(results, lambda result, _: _apply_findings(result))


def _apply_findings(results: Results) -> Iterator[tuple[str, str, Finding]]:
    runs = [run for run in results.values() if "apply" in run]
    for name, topics in (("any", "any topics"), ("long", "long topics")):
        for run in runs:
            median, worst = run["apply"][name]["median_ms"], run["apply"][name]["worst_ms"]
            label = f"Apply 100 replies to {topics}, in {run['posts']:,} posts: median, worst"
            yield label, "1,000 ms", (f"{median:,.0f}, {worst:,.0f} ms", worst <= 1_000)
        growth = runs[-1]["apply"][name]["median_ms"] / runs[0]["apply"][name]["median_ms"]
        yield f"… the median, against that in {runs[0]['posts']:,} posts", "2×", (f"{growth:.1f}×", growth <= 2)


def _targets(results: dict[str, Results], find: Callable[[Results, bool], Iterator[tuple[str, str, Finding]]]) -> str:
    rows = [["Measure", "Target", *results]]
    findings = {database: list(find(result, database == "PostgreSQL")) for database, result in results.items()}
    for per_database in zip(*findings.values(), strict=True):
        cells = [f"{text} **missed**" if is_met is False else text for _, _, (text, is_met) in per_database]
        rows.append([*per_database[0][:2], *cells])
    return _table(rows)


def _speed_up(cases: list[Results], side: str) -> float:
    return geometric_mean(case["ms"][side] / case["ms"]["ours"] for case in cases if side in case["ms"])


def _mean(cases: list[Results]) -> float:
    return geometric_mean(case["ms"]["ours"] for case in cases if not case["is_count"])


def _findings(results: Results, has_baseline_targets: bool) -> Iterator[tuple[str, str, Finding]]:
    full, small = results["full"], results["small"]
    cases = full["cases"]
    named = {case["name"]: case for case in cases[: len(NAMED)]}

    def times_faster(subset: list[Results], minimum: float) -> Finding:
        ratio = _speed_up(subset, "baseline")
        return f"{ratio:,.1f}×", ratio >= minimum if has_baseline_targets else None

    def at_most(value: float, limit: float, text: Callable[[float], str]) -> Finding:
        return text(value), value <= limit

    yield f"Against the baseline, all {len(cases)}", "5× on PostgreSQL", times_faster(cases, 5)
    yield f"… the {len(named)} named", "5× on PostgreSQL", times_faster(list(named.values()), 5)
    for name in ("dormant category", "category OR tag"):
        yield f"… {name}", "50× on PostgreSQL", times_faster([named[name]], 50)
    lag = max(case["ms"]["ours"] - case["ms"]["baseline"] for case in cases if case["is_easy"])
    is_met = lag <= 2 if has_baseline_targets else None
    yield "… the easy queries, at worst", "+2 ms on PostgreSQL", (f"{lag:+.1f} ms", is_met)
    expressible = sum("djangoql" in case["ms"] for case in cases)
    yield f"Against DjangoQL, on the {expressible} it can run", "", (f"{_speed_up(cases, 'djangoql'):.1f}×", None)

    latest, slowest = named["latest"]["ms"]["ours"], max(case["ms"]["ours"] for case in cases if not case["is_count"])
    yield (
        "Slowest page, against the latest 50",
        "50×",
        at_most(slowest / latest, 50, f"{{:.0f}}× ({slowest:.0f} ms)".format),
    )
    depths = [case["ms"]["ours"] for case in full["depths"]]
    deeper = max(deep / first for first, deep in zip(depths[::2], depths[1::2], strict=True))
    yield (
        f"Page at depth {full['posts'] // 10:,}, against the first, at worst",
        "2×",
        at_most(deeper, 2, "{:.1f}×".format),
    )
    growth = _mean(cases) / _mean(small["cases"])
    yield f"Mean page, against that at {small['posts']:,} posts", "2×", at_most(growth, 2, "{:.1f}×".format)

    for name, limit in (("completion", 100), ("preview", 100), ("explorer", None)):
        median, worst = (full["interactive"][f"{name}_{kind}_ms"] for kind in ("median", "worst"))
        finding = f"{median:.0f}, {worst:.0f} ms", worst <= limit if limit else None
        yield f"{name.capitalize()}: median, worst", f"{limit} ms" if limit else "", finding

    for label, run in (("Import", full), (f"… of {small['posts']:,} posts without HTML", results["markdown"])):
        rate = run["posts"] / run["import"]["seconds"]
        yield label, "5,000 posts/s", (f"{rate:,.0f} posts/s", rate >= 5_000)
    yield "Import's peak memory", "500 MB", at_most(full["import"]["megabytes"], 500, "{:.0f} MB".format)
    before, after = small["export"]["megabytes"], full["export"]["megabytes"]
    is_flat = after <= before * 1.25
    yield "Export's peak memory, at a tenth and in full", "flat", (f"{before:.0f}, {after:.0f} MB", is_flat)

    load = full["load"]
    yield "Under load: errors", "0", at_most(load["errors"], 0, "{:.0f}".format)
    throughput = f"{load['requests_per_second']:.0f}; {load['p99_ms']:.0f} ms"
    yield "… requests a second; 99th percentile", "", (throughput, None)
    yield "… posts written; workflow runs", "", (f"{load['posts_written']:.0f}; {load['workflow_runs']:.0f}", None)
