"""Reading the strings in a JSON value, at any depth of its lists and dictionaries."""

from collections.abc import Iterator
from typing import Any


def iter_strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield a (field name, string) pair for each string in the value."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from iter_strings(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from iter_strings(inner, name)
