"""Storing and reading a node's items, a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import ItemChunk, NodeRun
from postsfilter_workflows.runtime.sizes import MAX_BYTES, SizeLimit

Item = dict[str, Any]

_CHUNK_BYTES = 2**20
_TOO_LARGE = f"A node may give at most {MAX_BYTES // 2**20} MB of items."


class OutputFull(NodeError):
    """A node's items are over the size limit. This ends the node even if its `on_error` is "continue"."""


@contextmanager
def _explain_encoding_errors() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise NodeError(
            "An item cannot be stored: it may hold only texts, numbers, dates, lists, and dictionaries with text keys."
        ) from None


def encode(value: Any) -> bytes:
    with _explain_encoding_errors():
        return msgspec.json.encode(value)


@dataclass
class _Chunk:
    data: bytearray  # A JSON array that is not closed yet.
    count: int = 0


class OutputBuffer:
    """The items that a node has produced so far. They are kept as JSON, which takes half the memory or less."""

    def __init__(self) -> None:
        self._chunks: dict[str, list[_Chunk]] = {}
        self._size = 0

    @property
    def counts(self) -> dict[str, int]:
        return {output: sum(chunk.count for chunk in chunks) for output, chunks in self._chunks.items()}

    def add(self, output: str, item: Item) -> None:
        with _explain_encoding_errors():
            SizeLimit(_TOO_LARGE).count(item)
        encoded = encode(item)
        self._size += len(encoded)
        if self._size > MAX_BYTES:
            raise OutputFull(_TOO_LARGE)
        chunks = self._chunks.setdefault(output, [])
        if not chunks or len(chunks[-1].data) >= _CHUNK_BYTES:
            chunks.append(_Chunk(bytearray(b"[")))
        else:
            chunks[-1].data += b","
        chunks[-1].data += encoded
        chunks[-1].count += 1

    def store(self, node_run: NodeRun) -> None:
        """Save the chunks. Call this only once: it closes their JSON arrays in place, as a copy could be large."""
        for output, chunks in self._chunks.items():
            for chunk in chunks:
                chunk.data += b"]"
                ItemChunk.objects.create(node_run=node_run, output=output, count=chunk.count, data=chunk.data)


def read_items(node_run: NodeRun, output: str | None = None, offset: int = 0) -> Iterator[Item]:
    chunks = node_run.chunks.order_by("id")
    for chunk_id, count in (chunks.filter(output=output) if output else chunks).values_list("id", "count"):
        if offset < count:
            yield from msgspec.json.decode(chunks.values_list("data", flat=True).get(pk=chunk_id))[offset:]
        offset = max(offset - count, 0)
