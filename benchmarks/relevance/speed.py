"""Times ranked pages on the speed benchmark's forum, in the environment's database. They are written as JSON.

A forum that has no vectors is given synthetic ones.
"""

import json
import sys
import time
from pathlib import Path

import django
import numpy as np

from benchmarks.speed import forum

ABOUT = "my phone build will not start"
RUNS = 5
# Each cluster's posts are about 0.8 from its centre and 0.65 from each other, so all of them match a search there.
CLUSTERS, NOISE = 250, 0.73


def list_queries() -> dict[str, str]:
    words = forum.vocabulary()
    six_words = f"keywords:{','.join(words[rank] for rank in (0, 5, 100, 900, 4_000, 20_000))}"
    return {
        **{f"A {name} keyword": f"keywords:{name}" for name in ("common", "middling", "rare", "dormant")},
        "Common, middling or rare": "keywords:common,middling,rare",
        "Common, recent or dormant": "keywords:common,recent,dormant",
        "Six words, from the commonest to a rare one": six_words,
        "`about`": f'about:"{ABOUT}"',
        "`similar_to`": "similar_to:5001",
        "Six words or `about`": f'({six_words} OR about:"{ABOUT}")',
    }


def add_synthetic_vectors() -> None:
    from postsfilter import embedding
    from postsfilter.db.batches import batched
    from postsfilter.db.bulk import insert_rows
    from postsfilter.db.connection import write_transaction
    from postsfilter.models import Post, PostVector
    from postsfilter.text.meaning import encoders

    index = embedding.prepare_index()
    if not PostVector.objects.exists():
        rng = np.random.default_rng(1)
        centres = rng.standard_normal((CLUSTERS, index.dimensions))
        centres[0] = encoders.encode([ABOUT])[0]
        centres /= centres.std(axis=1, keepdims=True)
        for post_ids in batched(list(Post.objects.order_by("id").values_list("id", flat=True)), 20_000):
            noise = rng.standard_normal((len(post_ids), index.dimensions), dtype=np.float32)
            values = centres[np.array(post_ids) % CLUSTERS] + NOISE * noise
            vectors = np.rint(values / np.abs(values).max(axis=1, keepdims=True) * 127).astype(np.int8)
            rows = zip(post_ids, vectors, np.packbits(vectors > 0, axis=1), strict=True)
            with write_transaction():
                insert_rows(PostVector, [{"post_id": pk, "vector": bytes(v), "signs": bytes(s)} for pk, v, s in rows])
    if index.complete_at is None:
        embedding.fill(index)


def measure() -> dict[str, list[float]]:
    """For each query, the milliseconds of its plain page, and of its first and second ranked pages."""
    django.setup()
    from postsfilter import Guardian, PostsFilter
    from postsfilter.text import bm25

    def time_page(query: str, cursor: str | None = None) -> tuple[float, str | None]:
        times = []
        for _ in range(RUNS):
            bm25.clear_cache()
            guardian, started = Guardian.for_username(forum.READER), time.perf_counter()
            page = PostsFilter(query, guardian).page(50, cursor)
            times.append(time.perf_counter() - started)
        return min(times) * 1000, page.next_cursor

    add_synthetic_vectors()
    results = {}
    for name, query in list_queries().items():
        plain, _ = time_page(query)
        first, cursor = time_page(f"{query} order:relevance")
        results[name] = [plain, first, time_page(f"{query} order:relevance", cursor)[0]]
    return results | {"The latest posts": [time_page("")[0]]}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(measure()))
