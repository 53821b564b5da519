"""Totals for an answer that must come at once: exact where that is quick, else a true lower bound."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.models import Post
from postsfilter.query.posts_filter import Page, PostsFilter

MANY = 10_000
SMALL_FORUM = 5_000
SHORT_SECONDS = 0.06
PAGE_SECONDS = 0.06

Result = TypeVar("Result")


@dataclass(frozen=True)
class Total:
    count: int
    # If not, there are at least `count`.
    is_exact: bool = True

    @classmethod
    def shown_by(cls, page: Page, is_first: bool = True) -> "Total":
        return cls(len(page.posts), is_exact=is_first and page.next_cursor is None)

    def __str__(self) -> str:
        return f"{self.count:,}{'' if self.is_exact else '+'}"


class TimeBudget:
    """A short time, counted from now, that the optional parts of one answer share.

    On a small forum, or if `wanted` is false, every part is waited for.
    """

    def __init__(self, wanted: bool = True) -> None:
        self._deadline = time.monotonic() + SHORT_SECONDS if wanted and not _is_small_forum() else None

    @property
    def has_deadline(self) -> bool:
        return self._deadline is not None

    def attempt(self, read: Callable[[], Result], share: float = 1) -> Result | None:
        """None if it takes more than that share of the time that is left."""
        return read() if self._deadline is None else _within((self._deadline - time.monotonic()) * share, read)

    def page(self, found: PostsFilter, size: int) -> Page | None:
        """None if even the first posts take long."""
        return _within(PAGE_SECONDS, lambda: found.page(size)) if self.has_deadline else found.page(size)

    def total(self, found: PostsFilter, known: Total) -> Total:
        """The best that can be said in time. `known` is what is certain already."""
        if known.is_exact:
            return known
        if self.has_deadline and found.limit is None and not found.offset:
            bounded = self.attempt(found.copy_with(limit=MANY + 1).count, share=2 / 3)
            if bounded is not None and bounded <= MANY:
                return Total(bounded)
            if bounded is not None:
                known = Total(max(MANY, known.count), is_exact=False)
        exact = self.attempt(found.count)
        return known if exact is None else Total(exact)


def _within(seconds: float, read: Callable[[], Result]) -> Result | None:
    if seconds <= 0:
        return None
    try:
        with time_limit(seconds):
            return read()
    except QueryTimeout:
        return None


def _is_small_forum() -> bool:
    """Hidden posts take time too, so they count. This decides only how long to wait, never a figure."""
    return not Post.objects.all()[SMALL_FORUM:].exists()
