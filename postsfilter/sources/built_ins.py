"""Registers the built-in source types."""

from postsfilter.extensions.registry import Registry


def register(registry: Registry) -> None:
    pass
