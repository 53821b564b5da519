"""Finding the posts that are close to a vector: the nearest by sign bits are compared in full."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from postsfilter.db.batches import batched
from postsfilter.db.compiled import CompiledStatement, compile_q
from postsfilter.db.expressions import ROW_BY_ROW, SELDOM_TRUE, in_ids
from postsfilter.models import Post, PostVector, Topic, VectorIndex
from postsfilter.text.meaning import encoders, vectors
from postsfilter.text.meaning.setup import MeaningError

MAX_COMPARED = 5_000

# After this many rows that were mostly hidden, it is quicker to list the visible posts.
_MAX_ROWS_TRIED = 60_000
_IDS_PER_QUERY = 5_000
_VISIBLE_IDS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("id", "topic__kind"))
_VECTORS_BY = {
    "id": CompiledStatement(lambda: PostVector.objects.values_list("id", "vector")),
    "post_id": CompiledStatement(lambda: PostVector.objects.values_list("post_id", "vector")),
}


@dataclass(frozen=True)
class Visibility:
    """An actor's two rules, as the guardian gives them."""

    post_rule: Q
    topic_rule: Q

    def among(self, post_ids: list[int] | None) -> set[int]:
        rules = compile_q(Post, self.post_rule), compile_q(Topic, self.topic_rule)
        if post_ids is None:
            return {row[0] for row in _VISIBLE_IDS.rows(*rules)}
        tests = in_ids("id", post_ids), rules[0].inside(SELDOM_TRUE), rules[1].inside(ROW_BY_ROW)
        return {row[0] for row in _VISIBLE_IDS.rows(*tests)}


@dataclass(frozen=True)
class Neighbours:
    target: bytes
    # By post id, for every post that was compared.
    closeness: dict[int, float]
    # The best closeness among the last tenth of those posts, or -1 if no post was left out.
    closeness_at_limit: float

    def measure(self, post_ids: list[int]) -> dict[int, float]:
        known = {pk: self.closeness[pk] for pk in post_ids if pk in self.closeness}
        for batch in batched(set(post_ids) - known.keys(), _IDS_PER_QUERY):
            known |= _compare("post_id", batch, self.target)
        return known


@lru_cache(maxsize=256)
def vector_of_text(text: str, index: VectorIndex) -> bytes:
    """Each page, count and chart of a query needs the same vector."""
    return vectors.quantize(encoders.encode([text])[0], index)


def vector_of_post(post_id: int, visible: QuerySet[Post], index: VectorIndex) -> bytes | None:
    """None for a hidden post as for a missing one. A post that has no vector yet is encoded now."""
    row = visible.filter(pk=post_id).values_list("number", "topic__title", "cooked").first()
    if row is None:
        return None
    stored = PostVector.objects.filter(post_id=post_id).values_list("vector", flat=True).first()
    return vector_of_text(encoders.text_of_post(*row), index) if stored is None else bytes(stored)


def find_neighbours(target: bytes, visibility: Visibility, index: VectorIndex) -> Neighbours:
    """Hidden posts are dropped before the nearest are counted, so they never take a visible post's place."""
    table = vectors.get_sign_table(index)
    closeness: dict[int, float] = {}
    for rows in _nearest_visible_rows(table, table.distances(target), visibility):
        while len(rows) and (wanted := MAX_COMPARED + 1 - len(closeness)):
            taken, rows = rows[:wanted], rows[wanted:]
            # A row that was deleted, as for an edit, is not found.
            pairs = list(zip(table.row_ids[taken].tolist(), table.post_ids[taken].tolist(), strict=True))
            found = _compare("id", [row_id for row_id, _ in pairs], target)
            closeness |= {post_id: found[row_id] for row_id, post_id in pairs if row_id in found}
        if len(closeness) > MAX_COMPARED:
            closeness.popitem()
            return Neighbours(target, closeness, max(list(closeness.values())[-(MAX_COMPARED // 10 or 1) :]))
    return Neighbours(target, closeness, -1)


def _nearest_visible_rows(
    table: vectors.SignTable, distances: NDArray[np.uint16], visibility: Visibility
) -> Iterator[NDArray[np.intp]]:
    """Yield the visible posts' places in the table, in batches, by distance and then by falling post id."""
    rows_within = np.cumsum(np.bincount(distances))
    start, wanted = 0, MAX_COMPARED + MAX_COMPARED // 10
    while start < len(rows_within):
        is_last = wanted > _MAX_ROWS_TRIED
        end = len(rows_within) if is_last else max(int(np.searchsorted(rows_within, wanted)), start) + 1
        rows = np.flatnonzero((distances >= start) & (distances < end))
        visible = visibility.among(None if is_last else table.post_ids[rows].tolist())
        rows = rows[np.isin(table.post_ids[rows], np.fromiter(visible, np.int64))]
        yield rows[np.lexsort((-table.post_ids[rows], distances[rows]))]
        start, wanted = end, wanted * 2


def _compare(column: str, ids: list[int], target: bytes) -> dict[int, float]:
    rows = _VECTORS_BY[column].rows(in_ids(column, ids))
    if any(len(vector) != len(target) for _, vector in rows):
        raise MeaningError("The index of meaning is being rebuilt. Try again.")
    return dict(zip((row[0] for row in rows), vectors.cosines([row[1] for row in rows], target), strict=True))
