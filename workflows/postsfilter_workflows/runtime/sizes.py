"""Measuring a value before it is encoded. A list that repeats one string is small in memory, but huge as JSON."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from postsfilter_workflows.errors import NodeError

MAX_BYTES = 200 * 2**20

# Roughly Python's overhead for one value, so that a million empty lists count too.
_BYTES_PER_VALUE = 48
_MAX_DEPTH = 1_000
_SLICE_CHARACTERS = 2**20


class SizeLimit:
    """A budget of bytes that several values share. Going over it raises a `NodeError` with the message."""

    def __init__(self, message: str, max_bytes: int = MAX_BYTES) -> None:
        self._message = message
        self._bytes_left = max_bytes

    def count_bytes(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise NodeError(self._message)

    def count(self, value: Any) -> None:
        """Count a nested value, each repeat in full, stopping as soon as it is over the limit."""
        pending: list[Iterator[Any]] = [iter([value])]
        while pending:
            if len(pending) > _MAX_DEPTH:
                raise NodeError("A list or dictionary holds itself, or nests too deep.")
            for element in pending[-1]:
                if not isinstance(element, str | int) and (children := _iter_children(element)):
                    self.count_bytes(_BYTES_PER_VALUE)
                    pending.append(children)
                    break
                self.count_bytes(_BYTES_PER_VALUE + _json_size(element))
            else:
                pending.pop()


def _iter_children(value: Any) -> Iterator[Any] | None:
    # An instance of a class that was defined in the sandbox arrives as a proxy with `attributes`.
    container = getattr(value, "attributes", value)
    if isinstance(container, dict):
        return chain(container, container.values())
    return iter(container) if isinstance(container, list | tuple | set | frozenset) else None


def _json_size(value: Any) -> int:
    if isinstance(value, int):
        return value.bit_length() // 3
    # The text is really encoded, a slice at a time, because a control character takes six bytes in JSON.
    text = value if isinstance(value, str) else str(value)
    if len(text) <= _SLICE_CHARACTERS:
        return len(msgspec.json.encode(text))
    return sum(_json_size(text[start : start + _SLICE_CHARACTERS]) for start in range(0, len(text), _SLICE_CHARACTERS))
