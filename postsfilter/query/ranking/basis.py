"""`Basis`: what the first page decided, which its cursor hands on."""

from dataclasses import astuple, dataclass, field
from typing import Any


@dataclass
class Basis:
    """With these fixed, a post's place depends on that post alone, so writing another causes no repeat and no gap.

    A boundary is a position in the order `latest`: the last post that a group of candidates takes. None takes all.
    """

    # A checksum of what is ranked by, which changes if a saved filter does.
    checksum: int
    # The keywords' inverse frequencies, and the highest BM25 score.
    weights: list[float] = field(default_factory=list)
    average_length: float = 1
    best_score: float = 0
    newest_boundary: list[Any] | None = None
    # Sets of keywords, as bits. A candidate has any of the rare ones, or all of the common ones.
    rare_keywords: int = 0
    common_keywords: int = 0
    common_boundary: list[Any] | None = None
    # A post that is at least this close in meaning is a candidate.
    min_closeness: float = -1

    def as_list(self) -> list[Any]:
        return list(astuple(self))
