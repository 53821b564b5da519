"""Totals for a response that must not wait: exact where counting is quick, and otherwise a lower bound."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.models import Post
from postsfilter.query.posts_filter import Page, PostsFilter

# A count that is cut short above this is shown as "10,000+".
MAX_EXACT_COUNT = 10_000
SMALL_FORUM_POSTS = 5_000
BUDGET_SECONDS = 0.06
PAGE_SECONDS = 0.06

Result = TypeVar("Result")


@dataclass(frozen=True)
class Total:
    count: int
    # If false, `count` is a lower bound.
    is_exact: bool = True

    @classmethod
    def from_page(cls, page: Page, is_first: bool = True) -> "Total":
        return cls(len(page.posts), is_exact=is_first and page.next_cursor is None)

    def __str__(self) -> str:
        return f"{self.count:,}{'' if self.is_exact else '+'}"


class TimeBudget:
    """A short time, counted from now, that the optional parts of one response share.

    There is no deadline on a forum of at most SMALL_FORUM_POSTS posts, or if `enabled` is false.
    """

    def __init__(self, enabled: bool = True) -> None:
        self._deadline = time.monotonic() + BUDGET_SECONDS if enabled and not _is_small_forum() else None

    @property
    def has_deadline(self) -> bool:
        return self._deadline is not None

    def attempt(self, read: Callable[[], Result], share: float = 1) -> Result | None:
        """Call `read`. Return None if it takes more than that share of the remaining time."""
        return read() if self._deadline is None else _run_within((self._deadline - time.monotonic()) * share, read)

    def page(self, posts_filter: PostsFilter, size: int) -> Page | None:
        """The first page, or None if it takes too long. It has a time limit of its own."""
        if not self.has_deadline:
            return posts_filter.page(size)
        return _run_within(PAGE_SECONDS, lambda: posts_filter.page(size))

    def total(self, posts_filter: PostsFilter, known: Total) -> Total:
        """The exact total if there is time for it, and otherwise the best lower bound, which is at least `known`."""
        if known.is_exact:
            return known
        if self.has_deadline and posts_filter.limit is None and not posts_filter.offset:
            bounded = self.attempt(posts_filter.copy_with(limit=MAX_EXACT_COUNT + 1).count, share=2 / 3)
            if bounded is not None and bounded <= MAX_EXACT_COUNT:
                return Total(bounded)
            if bounded is not None:
                known = Total(max(MAX_EXACT_COUNT, known.count), is_exact=False)
        exact = self.attempt(posts_filter.count)
        return known if exact is None else Total(exact)


def _run_within(seconds: float, read: Callable[[], Result]) -> Result | None:
    if seconds <= 0:
        return None
    try:
        with time_limit(seconds):
            return read()
    except QueryTimeout:
        return None


def _is_small_forum() -> bool:
    """Hidden posts take time too, so this counts them. It decides only how long to wait, never a figure shown."""
    return not Post.objects.all()[SMALL_FORUM_POSTS:].exists()
