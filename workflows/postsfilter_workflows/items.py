"""Storing and reading a node's items, a chunk at a time."""

from collections.abc import Iterator
from typing import Any

import msgspec

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import ItemChunk, NodeRun

Item = dict[str, Any]

MAX_OUTPUT_BYTES = 200 * 2**20
_CHUNK_BYTES = 2**20


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise NodeError(f"An item cannot be stored as JSON: {error}.") from None


class Emitted:
    """What a node has given so far. It is kept encoded, which takes half the memory or less."""

    def __init__(self) -> None:
        self.by_output: dict[str, list[bytes]] = {}
        self._size = 0

    def add(self, output: str, item: Item) -> None:
        encoded = encode(item)
        self._size += len(encoded)
        if self._size > MAX_OUTPUT_BYTES:
            raise NodeError(f"A node may give at most {MAX_OUTPUT_BYTES // 2**20} MB of items.")
        self.by_output.setdefault(output, []).append(encoded)

    def store(self, node_run: NodeRun) -> None:
        for output, encoded in self.by_output.items():
            start = size = 0
            for end, item in enumerate(encoded, start=1):
                size += len(item)
                if size >= _CHUNK_BYTES or end == len(encoded):
                    data = b"[" + b",".join(encoded[start:end]) + b"]"
                    ItemChunk.objects.create(node_run=node_run, output=output, count=end - start, data=data)
                    start, size = end, 0


def read_items(node_run: NodeRun, output: str | None = None, offset: int = 0) -> Iterator[Item]:
    chunks = node_run.chunks.order_by("id")
    for chunk_id, count in (chunks.filter(output=output) if output else chunks).values_list("id", "count"):
        if offset < count:
            yield from msgspec.json.decode(chunks.values_list("data", flat=True).get(pk=chunk_id))[offset:]
        offset = max(offset - count, 0)
