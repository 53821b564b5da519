"""`make bench`: builds the forum at a tenth of its size and in full, and measures each on each database."""

import argparse
import json
import os
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from benchmarks.speed import forum, queries, report
from benchmarks.speed.load import measure_load
from benchmarks.speed.processes import DATABASES, empty_database, run
from tests.postgres_cluster import find_binaries

# The size against which the cost of `apply` is judged.
REFERENCE_POSTS = 10_000


def measure(database: str, archive: Path, posts: int, stages: str, options: argparse.Namespace) -> dict[str, Any]:
    print(f"{time.strftime('%H:%M:%S')} {database}, {posts:,} posts: {stages}", flush=True)
    with empty_database(database, archive.parent) as environment:
        run(environment, "postsfilter.site", "migrate")
        results: dict[str, Any] = {
            "posts": posts,
            "import": run(environment, "postsfilter.site", "import_forum", archive),
        }
        output = archive.with_name(f"{uuid.uuid4().hex}.json")
        if "pages" in stages:
            results["export"] = run(environment, "postsfilter.site", "export_forum", os.devnull)
            run(environment, "benchmarks.speed.in_process", output, posts, options.seed, "peers" in stages)
            results |= json.loads(output.read_text())
        if "load" in stages:
            page_queries = [case.query for case in queries.NAMED if not case.is_count]
            results["load"] = measure_load(environment, page_queries, forum.READER, options.seconds)
        if "apply" in stages:
            run(environment, "benchmarks.speed.applying", output, posts, options.seed)
            results["apply"] = json.loads(output.read_text())
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1, help="Of the forum and of the random queries.")
    parser.add_argument("--seconds", type=float, default=60, help="How long the API is under load.")
    parser.add_argument("--database", choices=DATABASES, action="append", help="Default: both.")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"))
    parser.add_argument("--only-apply", action="store_true", help="Measure only `apply`, and write no files.")
    options = parser.parse_args()
    databases = options.database or DATABASES
    if options.posts < 1_000:
        parser.error("The forum needs at least 1,000 posts.")
    if "PostgreSQL" in databases and find_binaries() is None:
        parser.error("PostgreSQL's server is not installed. Install it, or add --database SQLite.")

    runs = {"reference": (REFERENCE_POSTS, "import, apply")}
    if options.only_apply:
        runs["full"] = (options.posts, "import, apply")
    else:
        runs["markdown"] = (options.posts // 10, "import without HTML")
        runs["small"] = (options.posts // 10, "import, export, pages, apply")
        runs["full"] = (options.posts, "import, export, pages beside the peers, load, apply")
    results: dict[str, dict[str, Any]] = {database: {} for database in databases}
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "forum.jsonl")
        for name, (posts, stages) in runs.items():
            # In a process of its own: a child's peak memory starts at its parent's.
            flags = ["--no-html"] if name == "markdown" else []
            run(None, "benchmarks.speed.forum", archive, posts, options.seed, *flags)
            for database in databases:
                results[database][name] = measure(database, archive, posts, stages, options)
    print(report.apply_table(results) if options.only_apply else report.write(results, options.out))


if __name__ == "__main__":
    main()
