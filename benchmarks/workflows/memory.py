"""A worker's memory on a list that hits the cap, and the engine's time for each node."""

import json
import random
import statistics
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.serving import Client, Environment, chain, children, command, peak_megabytes, running, wait_until

POSTS, POST_BYTES = 10_000, 20_000
CHAIN_NODES, CHAIN_RUNS = 100, 5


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


def run_to_end(client: Client, workflow_id: int) -> Any:
    route = f"runs/{client.json('POST', f'workflows/{workflow_id}/runs/', {})['id']}/"
    run = wait_until(lambda: (run := client.json("GET", route))["finished_at"] and run, pause=2)
    if run["status"] != "success":
        raise RuntimeError(run["error"])
    return run


def measure(environment: Environment, folder: Path) -> Iterator[str]:
    write_forum(folder / "long.jsonl")
    command(environment, "import_forum", folder / "long.jsonl")
    with (
        running(environment, "serve", "--port", "0", "--no-worker") as (_, address),
        running(environment, "worker") as (worker, _),
    ):
        client = Client(address, command(environment, "token", "system"))
        listing = ("action:post", {"operation": "list", "max_results": POSTS})
        listed = run_to_end(
            client, client.publish(chain("Memory", listing, ("action:code", {"code": "return items"})))
        )["nodes"]["n1"]
        yield f"Listed {listed['outputs']['main']:,} posts, {listed['summary']['bytes'] / 2**20:.1f} MB"
        sandbox = sum(map(peak_megabytes, children(worker)))
        yield f"Peak memory: worker {peak_megabytes(worker):.0f} MB, its sandbox {sandbox:.0f} MB"
        workflow_id = client.publish(chain("Overhead", *[("action:merge", {})] * (CHAIN_NODES - 1)))
        runs = [run_to_end(client, workflow_id) for _ in range(CHAIN_RUNS)]
    times = [datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["created_at"]) for run in runs]
    seconds = statistics.median(each.total_seconds() for each in times)
    yield f"A node in a chain of {CHAIN_NODES}: {1_000 * seconds / CHAIN_NODES:.1f} ms"
