"""python -m tests.discourse.server --state FILE [--from DUMP_OR_ARCHIVE] prints its address and serves."""

import argparse
from contextlib import suppress
from pathlib import Path

from tests.discourse.server import API_KEY, NEW, OLD, Forum, Server

_DIALECTS = {"old": OLD, "new": NEW}


def main():
    parser = argparse.ArgumentParser(description=f"A Discourse test server. Its API key is {API_KEY}.")
    parser.add_argument("--state", type=Path, required=True, help="a SQLite file, which is made if it is absent")
    parser.add_argument("--from", dest="source", type=Path, help="fill a new state from a .sql dump or .jsonl archive")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--prefix", default="", help="a sub-folder, such as /forum")
    parser.add_argument("--dialect", choices=_DIALECTS)
    parser.add_argument("--rate-limits", action="store_true", help="apply Discourse's default limits")
    parser.add_argument("--explorer-database", metavar="URL", help="run Data Explorer's SQL on PostgreSQL")
    options = parser.parse_args()
    if options.source and options.state.exists():
        parser.error(f"--from fills a new state, and {options.state} exists.")
    forum = Forum(options.state) if options.state.exists() else Forum.create(options.source, options.state)
    if options.dialect:
        forum.use(_DIALECTS[options.dialect])
    if options.rate_limits:
        forum.limit_rate(key=(60, 60), ip=(50, 10), solved=(4, 30))
    if options.explorer_database:
        forum.run_explorer_on(options.explorer_database)
    with Server(forum, options.port, options.prefix) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        server.stopping.wait()


main()
