"""What a worker costs when idle and for each run, and how late a schedule is during a flood."""

import time
from datetime import datetime
from typing import NamedTuple

from benchmarks.serving import Client, Environment, chain, command, cpu_seconds, running, wait_until

RUNS, WARM_UP_RUNS, IDLE_SECONDS = 300, 10, 20
_ANSWERING = chain(
    "Answer",
    ("trigger:post_created", {"query": "keywords:quokka", "actor_username": "anonymous"}),
    ("action:post", {"operation": "create", "topic_id": "{{ json.post.topic_id }}", "raw": "On {{ json.post.id }}."}),
)


class Costs(NamedTuple):
    idle_share: float
    run_milliseconds: float
    # From when a schedule was due until its run had ended, with the flood queued.
    schedule_seconds: float


def measure(environment: Environment) -> Costs:
    command(environment, "demo")
    with running(environment, "serve", "--port", "0", "--no-worker") as (_, address):
        client = Client(address, command(environment, "token", "system"))
        workflow_id = client.publish(_ANSWERING)

        def ask(count: int) -> None:
            for _ in range(count):
                client.json("POST", "topics/", {"title": "A question", "raw": "A quokka"})

        def count_ended() -> int:
            return len(client.json("GET", f"runs/?workflow_id={workflow_id}&status=success&limit=1000")["results"])

        with running(environment, "worker") as (worker, _):
            ask(WARM_UP_RUNS)
            wait_until(lambda: count_ended() == WARM_UP_RUNS)
            before = cpu_seconds(worker)
            time.sleep(IDLE_SECONDS)
            idle_share = (cpu_seconds(worker) - before) / IDLE_SECONDS
            before = cpu_seconds(worker)
            ask(RUNS)
            wait_until(lambda: count_ended() == WARM_UP_RUNS + RUNS, pause=1)
            run_milliseconds = 1_000 * (cpu_seconds(worker) - before) / RUNS
        # With no worker running, the whole flood is there when the next one starts.
        ask(RUNS)
        with running(environment, "worker"):
            wait_until(lambda: count_ended() > WARM_UP_RUNS + RUNS)
            schedule_id = client.publish(chain("Tick", ("trigger:schedule", {"interval": "1 second"})))
            (first, *_) = wait_until(
                lambda: client.json("GET", f"runs/?workflow_id={schedule_id}&status=success")["results"][::-1]
            )
    lateness = datetime.fromisoformat(first["finished_at"]) - datetime.fromisoformat(first["now"])
    return Costs(idle_share, run_milliseconds, lateness.total_seconds())
