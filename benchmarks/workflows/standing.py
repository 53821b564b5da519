"""How soon a run starts after its change, with 100 standing queries on the speed benchmark's forum.

Run as a module, it measures the forum of the environment's database, and leaves its workflows and posts there.
"""

import os
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from benchmarks.serving import Client, Environment, chain, command, cpu_seconds, running, wait_until
from benchmarks.speed import forum

QUERIES, CHANGES, IDLE_SECONDS = 100, 15, 20
_SHAPES = (
    "keywords:{word}",
    "tag:{tag} likes:>5",
    "category:{category} post_type:first before:24 hours ago after:90 days ago -topic_has:(group:staff)",
    "keywords:{word} -author_has:(before:7 days ago)",
    "tag:{tag} status:open topic_last:(-group:staff) after:1 year ago",
)


def list_queries() -> list[str]:
    words, tags, categories = forum.vocabulary()[3_000:], forum.tag_names()[20:], forum.category_names()
    return [
        _SHAPES[n % len(_SHAPES)].format(word=words[n], tag=tags[n], category=categories[n // len(_SHAPES)])
        for n in range(QUERIES - 1)
    ]


def measure(environment: Environment) -> Iterator[str]:
    with running(environment, "serve", "--port", "0", "--no-worker") as (_, address):
        client, publishing = Client(address, command(environment, "token", "system")), []
        # The one that fires is published last, so it is polled last.
        for number, query in enumerate([*list_queries(), "keywords:quokka"]):
            started = time.monotonic()
            trigger = ("trigger:starts_matching", {"query": query, "actor_username": forum.READER})
            workflow_id = client.publish(chain(f"Standing {number}", trigger))
            publishing.append(time.monotonic() - started)
        yield f"Publishing one: median {statistics.median(publishing):.2f} s, worst {max(publishing):.2f} s"
        topic_ids = [
            post["topic_id"] for post in client.json("GET", f"posts/?q=status:open&as={forum.READER}")["results"]
        ]

        def ended_run(count: int) -> dict[str, str] | None:
            runs = client.json("GET", f"runs/?workflow_id={workflow_id}&status=success")["results"]
            return runs[0] if len(runs) > count else None

        with running(environment, "worker") as (worker, _):
            delays = []
            time.sleep(5)
            for number, topic_id in enumerate(topic_ids[:CHANGES]):
                changed_at = datetime.now(UTC)
                client.json("POST", f"topics/{topic_id}/replies/", {"raw": "A quokka"})
                run = wait_until(partial(ended_run, number), pause=1)
                delays.append((datetime.fromisoformat(run["finished_at"]) - changed_at).total_seconds())
            before = cpu_seconds(worker)
            time.sleep(IDLE_SECONDS)
            idle = (cpu_seconds(worker) - before) / IDLE_SECONDS
    yield f"From a reply to the end of its run: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s"
    yield f"Between changes, the worker takes {idle:.1%} of a core"


if __name__ == "__main__":
    print(*measure(dict(os.environ)), sep="\n")
