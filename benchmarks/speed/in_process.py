"""The measurements that run inside Django, on the database of the environment. They are written to a file as JSON."""

import gc
import json
import sys
from pathlib import Path
from typing import Any

import django

from benchmarks.speed import forum, queries

RANDOM_QUERIES = 40


def measure(posts: int, seed: int, stages: list[str]) -> dict[str, Any]:
    # As the command line does.
    gc.set_threshold(50_000)
    django.setup()
    from django.db import connection

    from benchmarks.speed.interactive import measure_interactive
    from benchmarks.speed.timing import time_cases

    cases = queries.NAMED + queries.random_cases(RANDOM_QUERIES, seed)
    results: dict[str, Any] = {"cases": time_cases(cases + queries.HARD, posts, stages)}
    results["version"] = ".".join(map(str, connection.get_database_version()))
    if "interactive" in stages:
        results["depths"] = time_cases(queries.depth_cases(), posts, [])
        results["interactive"] = measure_interactive([case.query for case in queries.NAMED], forum.READER)
    return results


if __name__ == "__main__":
    path, posts, seed, *stages = sys.argv[1:]
    Path(path).write_text(json.dumps(measure(int(posts), int(seed), stages)))
