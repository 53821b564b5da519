"""A worker's memory on a list that hits the cap, and the engine's cost for each node. Linux only.

It uses a new SQLite database, or the empty one that DATABASE_URL names.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

POSTS, POST_BYTES = 10_000, 20_000
CHAIN_NODES, CHAIN_RUNS = 100, 5

COMMAND = [sys.executable, "-m", "postsfilter.site"]


def write_forum(path: Path) -> None:
    rng = random.Random(1)
    words = [f"{rng.getrandbits(190):048x}" for _ in range(2_000)]
    when = {"created_at": "2026-01-01T00:00:00Z"}
    with path.open("w") as file:
        print(json.dumps({"type": "forum", "format": 1}), file=file)
        for number in range(1, POSTS + 1):
            raw = " ".join(rng.choices(words, k=POST_BYTES // 49))
            post = {"type": "post", "id": number, "topic": number, "number": 1, "raw": raw, "cooked": raw[:400]}
            print(json.dumps({"type": "topic", "id": number, "title": f"Topic {number}", **when}), file=file)
            print(json.dumps(post | when), file=file)


def chain(name: str, *steps: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    nodes = [
        {"name": f"n{number}", "type": kind, "parameters": parameters}
        for number, (kind, parameters) in enumerate([("trigger:manual", {}), *steps])
    ]
    connections = [{"from": first["name"], "to": second["name"]} for first, second in pairwise(nodes)]
    return {"format": 1, "name": name, "nodes": nodes, "connections": connections}


def megabytes(process_id: int, field: str) -> float:
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
        return int(next(line for line in lines if line.startswith(field)).split()[1]) / 1024
    return 0


def children(process_id: int) -> list[int]:
    child_ids = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == process_id:
                child_ids.append(int(path.parent.name))
    return child_ids


def run_in_worker(definition: dict[str, Any]) -> Any:
    from postsfilter_workflows.definitions.definition import read_definition
    from postsfilter_workflows.models import UNFINISHED
    from postsfilter_workflows.services import runs

    run = runs.start(read_definition(definition))
    while run.status in UNFINISHED:
        time.sleep(0.5)
        run.refresh_from_db()
    if run.status != "success":
        sys.exit(run.error)
    return run


def main() -> None:
    import django

    with tempfile.TemporaryDirectory() as home:
        os.environ.update(POSTSFILTER_HOME=home, DJANGO_SETTINGS_MODULE="postsfilter.site.settings")
        write_forum(Path(home, "forum.jsonl"))
        subprocess.run([*COMMAND, "import_forum", f"{home}/forum.jsonl"], check=True, stdout=subprocess.DEVNULL)
        django.setup()
        with subprocess.Popen([*COMMAND, "worker"], stdout=subprocess.DEVNULL) as worker:
            try:
                measure(worker.pid)
            finally:
                worker.terminate()


def measure(worker_id: int) -> None:
    listing = ("action:post", {"operation": "list", "max_results": POSTS})
    run = run_in_worker(chain("Memory", listing, ("action:code", {"code": "return items"})))
    listed, passed = run.nodes.get(name="n1"), run.nodes.get(name="n2")
    sandbox = sum(megabytes(child, "VmHWM") for child in children(worker_id))
    print(f"Listed {listed.outputs['main']:,} posts, {listed.summary['bytes'] / 2**20:.1f} MB")
    print(f"Code passed on {passed.outputs['main']:,} in {passed.seconds:.1f} s")
    print(f"Peak memory: worker {megabytes(worker_id, 'VmHWM'):.0f} MB, its sandbox {sandbox:.0f} MB")

    costs = []
    for _ in range(CHAIN_RUNS):
        run = run_in_worker(chain("Overhead", *[("action:merge", {})] * (CHAIN_NODES - 1)))
        costs.append(
            1000 * (run.finished_at - run.nodes.earliest("started_at").started_at).total_seconds() / CHAIN_NODES
        )
    print(f"A node in a chain of {CHAIN_NODES}: {statistics.median(costs):.1f} ms (median of {CHAIN_RUNS} runs)")


if __name__ == "__main__":
    main()
