"""`make bench-relevance`: the quality of ranking on two Stack Exchange sites, and its cost on a large forum."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.processes import DATABASES, empty_database, run

# nDCG@10 of the bm25s library, and of its blend with the default model's unquantized cosines.
REFERENCE = {"beer": {"BM25": 0.627, "Blend": 0.758}, "cardano": {"BM25": 0.376, "Blend": 0.467}}
MIN_SHARE, MAX_RATIO = 0.97, 50


def measure(module: str, database: str, source: Path, folder: Path) -> dict[str, Any]:
    with empty_database(database, folder) as environment:
        run(environment, "postsfilter.site", "import_forum", source)
        if module == "quality":
            run(environment, "postsfilter.site", "embed")
        run(environment, f"benchmarks.relevance.{module}", folder / "results.json")
    return json.loads((folder / "results.json").read_text())


def judge_quality(site: str, scores: dict[str, float]) -> Iterator[tuple[str, bool]]:
    for name, reference in REFERENCE[site].items():
        share = scores[name] / reference
        yield f"{site}, {name}: {scores[name]:.3f}, which is {share:.0%} of {reference}", share >= MIN_SHARE


def judge_speed(database: str, times: dict[str, list[float]]) -> Iterator[tuple[str, bool]]:
    for name, (plain, *ranked) in times.items():
        line = f"{database}, {name}: {', '.join(f'{each:.0f}' for each in (plain, *ranked))} ms"
        ratio = max(ranked, default=plain) / plain
        yield f"{line}, {ratio:.0f}×", ratio <= MAX_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.relevance", description=__doc__)
    parser.add_argument("--dumps", type=Path, required=True, help="A folder with the dumps beer/ and cardano/.")
    parser.add_argument("--posts", type=int, default=1_000_000, help="Of the large forum. 0 leaves it out.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=DATABASES, action="append", help="For the large forum. Default: both.")
    options = parser.parse_args()
    if missing := [site for site in REFERENCE if not (options.dumps / site).is_dir()]:
        parser.error(f"{options.dumps} has no folder {missing[0]} with that site's Stack Exchange dump.")
    verdicts: list[tuple[str, bool]] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for site in REFERENCE:
            verdicts += judge_quality(site, measure("quality", "SQLite", options.dumps / site, folder))
        if options.posts:
            run(None, "benchmarks.speed.forum", folder / "forum.jsonl", options.posts, options.seed)
            for database in options.database or DATABASES:
                verdicts += judge_speed(database, measure("speed", database, folder / "forum.jsonl", folder))
    for line, is_met in verdicts:
        print(line if is_met else f"{line}: MISSED")
    sys.exit(not all(is_met for _, is_met in verdicts))


if __name__ == "__main__":
    main()
