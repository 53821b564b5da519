"""`make bench-workflows`: a worker's costs beside those of an earlier commit, and standing queries on a large forum."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.serving import FIRST_RELEASE, check_out, command
from benchmarks.speed.processes import DATABASES, empty_database, run
from benchmarks.workflows import flood, memory, standing

_LABELS = ("An idle worker's share of a core", "A run's CPU time in ms", "A schedule's lateness in a flood, in s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workflows", description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000, help="Of the large forum. 0 leaves it out.")
    parser.add_argument("--against", default=FIRST_RELEASE, metavar="COMMIT")
    parser.add_argument("--database", choices=DATABASES, action="append", help="Default: both.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.posts:
            run(None, "benchmarks.speed.forum", folder / "forum.jsonl", options.posts, 1)
        for database in options.database or DATABASES:
            print(f"{database}:", flush=True)
            costs = []
            for code in (check_out(options.against, folder), {}):
                with empty_database(database, folder) as environment:
                    costs.append(flood.measure(environment | code))
            for label, before, now in zip(_LABELS, *costs, strict=True):
                print(f"{label}: {now:.3g}, against {before:.3g} ({now / before:.2f}×)", flush=True)
            if database == "SQLite":
                with empty_database(database, folder) as environment:
                    print(*memory.measure(environment, folder), sep="\n")
            if options.posts:
                with empty_database(database, folder) as environment:
                    command(environment, "import_forum", folder / "forum.jsonl")
                    print(*standing.measure(environment), sep="\n")


if __name__ == "__main__":
    main()
