"""The stored form of an embedding, and each process's copy of the sign bits."""

import threading
from collections.abc import Sequence
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from postsfilter.db.compiled import CompiledStatement, Sql
from postsfilter.models import PostVector, VectorIndex
from postsfilter.text.meaning.setup import MeaningError

_ROWS_PER_READ = 100_000
_SIGNS = CompiledStatement(lambda: PostVector.objects.order_by("id").values_list("id", "post_id", "signs"))


def quantize(embedding: Sequence[float], index: VectorIndex) -> bytes:
    """A signed byte for each dimension. The scale is dropped, because a cosine does not depend on it."""
    if len(embedding) != index.dimensions:
        raise MeaningError("The model's vectors no longer fit the index of meaning. Run: postsfilter embed --rebuild")
    values = np.asarray(embedding, dtype=np.float64)
    return bytes(np.rint(values / (np.abs(values).max() or 1) * 127).astype(np.int8).tobytes())


def signs_of(vector: bytes) -> bytes:
    """A bit for each dimension, padded to whole 64-bit words."""
    bits = np.packbits(np.frombuffer(vector, np.int8) > 0).tobytes()
    return bits + bytes(-len(bits) % 8)


def cosines(vectors: Sequence[bytes], target: bytes) -> list[float]:
    """The sums are of whole numbers, so a post gets the same result in any batch and on any machine."""
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), len(target))
    other = np.frombuffer(target, np.int8)
    products = np.einsum("ij,j->i", rows, other, dtype=np.int32)
    squares = np.einsum("ij,ij->i", rows, rows, dtype=np.int32) * np.square(other, dtype=np.float64).sum()
    return list(np.round(products / np.sqrt(np.maximum(squares, 1)), 4).tolist())


class SignTable:
    """The signs of one index's rows, by column. It may still hold rows that have been deleted."""

    def __init__(self, words: int) -> None:
        self.row_ids: NDArray[np.int64] = np.empty(0, np.int64)
        self.post_ids: NDArray[np.int64] = np.empty(0, np.int64)
        self.words: NDArray[np.uint64] = np.empty((words, 0), np.uint64)

    def extended(self, rows: list[tuple[int, int, bytes]]) -> "SignTable":
        """A new table, since other threads may be reading this one."""
        table = SignTable(len(self.words))
        table.row_ids = np.concatenate([self.row_ids, [row[0] for row in rows]])
        table.post_ids = np.concatenate([self.post_ids, [row[1] for row in rows]])
        added = np.frombuffer(b"".join([row[2] for row in rows]), np.uint64).reshape(len(rows), len(self.words))
        table.words = np.ascontiguousarray(np.concatenate([self.words, added.T], axis=1))
        return table

    def distances(self, target: bytes) -> NDArray[np.uint16]:
        """For each row, the number of signs in which it differs from the target."""
        total = np.zeros(len(self.row_ids), np.uint16)
        for column, word in zip(self.words, np.frombuffer(signs_of(target), np.uint64), strict=True):
            total += np.bitwise_count(column ^ word)
        return total


_tables: dict[UUID, SignTable] = {}
_lock = threading.Lock()


def get_sign_table(index: VectorIndex) -> SignTable:
    """Read only the rows that are new to this process. Their writers take turns, so ids rise in order of commit."""
    with _lock:
        if index.uid not in _tables:
            _tables.clear()
            _tables[index.uid] = SignTable(-(-index.dimensions // 64))
        # A rebuild that starts during this query must not put another model's rows in this table.
        is_current = Sql(
            f"EXISTS (SELECT 1 FROM {VectorIndex._meta.db_table} WHERE model = %s AND dimensions = %s)",
            [index.model, index.dimensions],
        )
        while True:
            table = _tables[index.uid]
            last_id = int(table.row_ids[-1]) if len(table.row_ids) else 0
            rows = _SIGNS.rows(Sql("id > %s", [last_id]), is_current, limit=_ROWS_PER_READ)
            if rows:
                _tables[index.uid] = table.extended(rows)
            if len(rows) < _ROWS_PER_READ:
                return _tables[index.uid]
