"""The built-in filters, by subject. Each module registers its own, as a plugin does."""

from postsfilter.extensions.registry import Registry
from postsfilter.filters import (
    categories,
    contents,
    dates,
    keywords,
    meaning,
    numbers,
    people,
    related,
    saved,
    self_replies,
    states,
    tags,
)
from postsfilter.filters.states import STATUSES
from postsfilter.filters.tags import find_tags


def register(registry: Registry) -> None:
    for module in (
        categories,
        tags,
        people,
        self_replies,
        keywords,
        meaning,
        contents,
        states,
        numbers,
        dates,
        related,
        saved,
    ):
        module.register(registry)
