"""`make bench`: a forum for each seed, on PostgreSQL. The first is also served beside an earlier commit."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.serving import FIRST_RELEASE, Environment, check_out
from benchmarks.speed import floods, load, report, requests
from benchmarks.speed.processes import DATABASES, empty_database, run
from benchmarks.speed.site import serving
from tests.postgres_cluster import find_binaries

Results = dict[str, Any]
# The planner was tuned on the seeds 1, 7 and 21 to 23.
SEEDS = [31, 32, 33]


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options, self._folder = options, folder
        self._archive = folder / "forum.jsonl"

    def compare(self) -> Results:
        first, *others = self._options.seed or SEEDS
        results = {"seeds": {first: self._measure_beside_release(first)}}
        for seed in others:
            self._generate(self._options.posts, seed)
            with self._imported() as (environment, imported):
                results["seeds"][seed] = imported | self._in_process(environment, self._options.posts, seed, "baseline")
        return results

    def scale(self) -> Results:
        """Pages, changes and memory at each size."""
        seed, sizes = (self._options.seed or SEEDS)[0], {}
        for posts in self._options.sizes:
            self._generate(posts, seed)
            with self._imported() as (environment, imported):
                sizes[posts] = imported | self._in_process(environment, posts, seed)
                _announce("export and apply")
                sizes[posts]["export"] = run(environment, "postsfilter.site", "export_forum", os.devnull)
                output = self._folder / "apply.json"
                usage = run(environment, "benchmarks.speed.applying", output, posts, seed)
                sizes[posts]["apply"] = usage | json.loads(output.read_text())
        return {"sizes": sizes}

    def _measure_beside_release(self, seed: int) -> Results:
        posts, seconds = self._options.posts, self._options.seconds
        self._generate(posts, seed)
        with self._imported() as (now, results):
            results |= self._in_process(now, posts, seed, "baseline", "djangoql", "interactive")
            with (
                self._imported(check_out(self._options.against, self._folder)) as (before, imported),
                serving(before) as old_site,
                serving(now) as site,
            ):
                _announce("requests")
                sites = {"before": old_site, "now": site}
                results["import before"] = imported["import"]
                results["latest"] = requests.measure_latest(sites)
                results["costly"] = requests.measure_costly(sites)
                results["clients"] = requests.measure_clients(sites, seconds)
                _announce("floods")
                results["floods"] = floods.measure_floods(site, seconds)
                results["mixed"] = load.measure_mixed(site, seconds)
        return results

    def _generate(self, posts: int, seed: int) -> None:
        _announce(f"{posts:,} posts, seed {seed}")
        # In a process of its own: a child's peak memory starts at its parent's.
        run(None, "benchmarks.speed.forum", self._archive, posts, seed)

    @contextmanager
    def _imported(self, code: Environment | None = None) -> Iterator[tuple[Environment, Results]]:
        _announce("import")
        with empty_database(self._options.database, self._folder) as environment:
            environment |= code or {}
            run(environment, "postsfilter.site", "migrate")
            yield environment, {"import": run(environment, "postsfilter.site", "import_forum", self._archive)}

    def _in_process(self, environment: Environment, posts: int, seed: int, *stages: str) -> Results:
        _announce("pages")
        output = self._folder / "pages.json"
        run(environment, "benchmarks.speed.in_process", output, posts, seed, *stages)
        return {"posts": posts, **json.loads(output.read_text())}


def _announce(stage: str) -> None:
    print(time.strftime("%H:%M:%S"), stage, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, nargs="+", help=f"Of the forums and random queries. Default: {SEEDS}.")
    parser.add_argument("--against", default=FIRST_RELEASE, metavar="COMMIT")
    parser.add_argument("--seconds", type=float, default=18, help="How long each load and flood lasts.")
    parser.add_argument("--sizes", type=int, nargs="+", metavar="POSTS", help="Compare forums of these sizes instead.")
    parser.add_argument("--database", choices=DATABASES, default="PostgreSQL", help="For --sizes.")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"))
    options = parser.parse_args()
    if min(options.sizes or [options.posts]) < 1_000:
        parser.error("A forum needs at least 1,000 posts.")
    if options.database == "SQLite" and not options.sizes:
        parser.error("Only --sizes runs on SQLite.")
    if options.database == "PostgreSQL" and find_binaries() is None:
        parser.error("PostgreSQL's server is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        results = benchmark.scale() if options.sizes else benchmark.compare()
    print(report.write(results, options.out))


if __name__ == "__main__":
    main()
