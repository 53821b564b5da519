"""Measuring a value before it is written out. A list may hold one text many times, and grow only when it is copied."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from postsfilter_workflows.errors import NodeError

MAX_BYTES = 200 * 2**20

# About what Python takes for a value besides its content, so that a million empty lists count too.
_BYTES_PER_VALUE = 48
_MAX_DEPTH = 1_000
_SLICE_CHARACTERS = 2**20


class SizeLimit:
    """A number of bytes that several values share."""

    def __init__(self, message: str, most_bytes: int = MAX_BYTES) -> None:
        self._message, self._left = message, most_bytes

    def count_bytes(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise NodeError(self._message)

    def count(self, value: Any) -> None:
        """Counts each repeat in full, and stops at the limit."""
        pending: list[Iterator[Any]] = [iter([value])]
        while pending:
            if len(pending) > _MAX_DEPTH:
                raise NodeError("A list or dictionary holds itself, or nests too deep.")
            for part in pending[-1]:
                if not isinstance(part, str | int) and (parts := _parts_of(part)):
                    self.count_bytes(_BYTES_PER_VALUE)
                    pending.append(parts)
                    break
                self.count_bytes(_BYTES_PER_VALUE + _size_of(part))
            else:
                pending.pop()


def _parts_of(value: Any) -> Iterator[Any] | None:
    # An instance of a class in the sandbox arrives as a proxy with `attributes`.
    holder = getattr(value, "attributes", value)
    if isinstance(holder, dict):
        return chain(holder, holder.values())
    return iter(holder) if isinstance(holder, list | tuple | set | frozenset) else None


def _size_of(value: Any) -> int:
    if isinstance(value, int):
        return value.bit_length() // 3
    # As JSON, in which a control character takes six bytes.
    text = value if isinstance(value, str) else str(value)
    if len(text) <= _SLICE_CHARACTERS:
        return len(msgspec.json.encode(text))
    return sum(_size_of(text[start : start + _SLICE_CHARACTERS]) for start in range(0, len(text), _SLICE_CHARACTERS))
