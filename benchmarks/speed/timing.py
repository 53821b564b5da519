"""Times each side (ours, the baseline, DjangoQL) on every query, and checks that they agree. Needs Django set up."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db.models import QuerySet

from benchmarks.speed.baseline import baseline
from benchmarks.speed.forum import NOW, READER
from benchmarks.speed.peer import Inexpressible, Translation
from benchmarks.speed.queries import HARD, Case
from postsfilter import Guardian, PostsFilter
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.models import Member, Post

PAGE_SIZE = 50
ROUNDS = 7
# A side is not run again on a query once two runs, or its first alone, have taken this long.
ENOUGH_SECONDS = 0.5
ENOUGH_FOR_ONE_RUN = 2
LIMIT_SECONDS = 10

Answer = list[int] | int


@dataclass
class Side:
    run: Callable[[], Answer]
    seconds: list[float] = field(default_factory=list)
    # None until it has answered within the limit.
    answer: Answer | None = None

    def time_once(self) -> None:
        if sum(self.seconds) > (ENOUGH_SECONDS if len(self.seconds) > 1 else ENOUGH_FOR_ONE_RUN):
            return
        started = time.perf_counter()
        # Only the first run is limited, as a limit has a cost of its own.
        with suppress(QueryTimeout), nullcontext() if self.seconds else time_limit(LIMIT_SECONDS):
            self.answer = self.run()
        self.seconds.append(time.perf_counter() - started)


def _sides(case: Case, posts: int, peers: list[str]) -> dict[str, Side]:
    reader, offset = Member.objects.get(username=READER), int(posts * case.depth)

    def make_filter(**options: Any) -> PostsFilter:
        return PostsFilter(case.query, Guardian(reader), now=NOW, **options)

    cursor = make_filter(offset=offset - 1).page(1).next_cursor if offset else None

    def ours() -> Answer:
        return (
            make_filter().count()
            if case.is_count
            else [post.pk for post in make_filter().page(PAGE_SIZE, cursor).posts]
        )

    def read(matches: QuerySet[Post]) -> Answer:
        if case.is_count:
            return matches.count()
        return [post.pk for post in matches.select_related("topic")[offset : offset + PAGE_SIZE]]

    sides = {"ours": Side(ours)}
    if "baseline" in peers:
        sides["baseline"] = Side(lambda: read(baseline(make_filter())))
    if "djangoql" in peers:
        with suppress(Inexpressible):
            translation = Translation(case.query, Guardian(reader))
            sides["djangoql"] = Side(lambda: read(translation.search(Guardian(reader))))
    return sides


def time_cases(cases: list[Case], posts: int, peers: list[str]) -> list[dict[str, Any]]:
    """Each case, with every side's best time in ms and the sides that were stopped at the limit."""
    contests = [_sides(case, posts, [] if case in HARD else peers) for case in cases]
    for number in range(ROUNDS):
        for sides in contests:
            # Each side in turn goes first, and so finds the caches cold.
            for side in list(sides.values())[:: -1 if number % 2 else 1]:
                side.time_once()
    results = []
    for case, sides in zip(cases, contests, strict=True):
        answers = {name: side.answer for name, side in sides.items() if side.answer is not None}
        if any(answer != answers.get("ours") for answer in answers.values()):
            raise SystemExit(f"The sides disagree on {case.name}: {answers}")
        times = {name: 1000 * min(side.seconds) for name, side in sides.items()}
        results.append(asdict(case) | {"ms": times, "stopped": sorted(sides.keys() - answers.keys())})
    return results
