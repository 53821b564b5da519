"""Times `mirror.apply` on the database of the environment, and writes the times to a file as JSON."""

import json
import random
import statistics
import sys
import time
from pathlib import Path

import django

from benchmarks.speed import forum

POSTS, ROUNDS = 100, 15


def measure(posts: int, seed: int) -> dict[str, dict[str, float]]:
    """Time new replies to any topics, and to the topics of random posts, which are mostly long ones."""
    django.setup()
    from django.db.models import Max

    from postsfilter.mirror import apply
    from postsfilter.models import FIRST_LOCAL_ID, Post, Topic

    rng, replies = random.Random(seed), forum.later_replies(posts, seed)
    topic_ids = range(1, Topic.objects.filter(id__lt=FIRST_LOCAL_ID).count() + 1)
    choosers = {
        "any": lambda: rng.sample(topic_ids, POSTS),
        "long": lambda: [Post.objects.get(pk=rng.randint(1, posts)).topic_id for _ in range(POSTS)],
    }
    times: dict[str, list[float]] = {name: [] for name in choosers}
    for _ in range(ROUNDS):
        for name, choose_topics in choosers.items():
            chosen = choose_topics()
            numbers = dict(Post.objects.filter(topic_id__in=chosen).values_list("topic_id").annotate(Max("number")))
            records = []
            for topic_id in chosen:
                numbers[topic_id] += 1
                records.append(next(replies) | {"topic": topic_id, "number": numbers[topic_id]})
            started = time.perf_counter()
            summary = apply(records)
            times[name].append(1000 * (time.perf_counter() - started))
            if summary.changes != {("posts", "added"): POSTS}:
                raise SystemExit(f"The replies were not applied as new posts:\n{summary}")
    return {name: {"median_ms": statistics.median(ms), "worst_ms": max(ms)} for name, ms in times.items()}


if __name__ == "__main__":
    path, posts, seed = sys.argv[1:]
    Path(path).write_text(json.dumps(measure(int(posts), int(seed))))
