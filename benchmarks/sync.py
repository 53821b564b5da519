"""`make bench-sync`: a first load from the test server by each path, with no limit on requests."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.processes import DATABASES, empty_database, run
from tests.discourse.server import Forum, ServerProcess

_PATHS = {"Data Explorer": "true", "API": "false"}
# What a first load may use of the default budget.
_REQUESTS_PER_MINUTE = 27


def measure(server: ServerProcess, database: str, path: str, folder: Path) -> str:
    with empty_database(database, folder) as environment:
        environment |= {
            "POSTSFILTER_DISCOURSE_URL": server.url,
            "POSTSFILTER_DISCOURSE_API_KEY": server.key,
            "POSTSFILTER_DISCOURSE_DATA_EXPLORER": _PATHS[path],
            "POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE": "1000000",
        }
        run(environment, "postsfilter.site", "migrate")
        server.clear_requests()
        load = run(environment, "postsfilter.site", "sync")
        requests = server.requests
    bulk = sum(each.path.endswith(("/run", "/posts.json")) and not each.path.startswith("/t/") for each in requests)
    cells = [path, database, f"{len(requests):,}", f"{bulk:,}", f"{len(requests) / _REQUESTS_PER_MINUTE:,.0f} min"]
    return "| " + " | ".join([*cells, f"{load['cpu_seconds']:,.0f} s", f"{load['megabytes']:,.0f} MB"]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sync", description=__doc__)
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=DATABASES, default="PostgreSQL")
    parser.add_argument("--path", choices=_PATHS, action="append", help="Default: both.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        archive, state = Path(name, "forum.jsonl"), Path(name, "discourse.sqlite3")
        # In processes of their own: a child's peak memory starts at its parent's.
        run(None, "benchmarks.speed.forum", archive, options.posts, options.seed)
        run(None, "benchmarks.sync", "--convert", archive, state)
        print("| Path | Database | Requests | … for posts in bulk | At the default budget | CPU | Peak memory |")
        print("| --- " * 7 + "|")
        with ServerProcess(Forum(state)) as server:
            for path in options.path or _PATHS:
                print(measure(server, options.database, path, Path(name)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--convert"]:
        Forum.create(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        main()
