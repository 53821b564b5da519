"""A permission-aware query language for forum posts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from postsfilter.language import InvalidFilter, Problem, Query, all_of, any_of, parse, term

if TYPE_CHECKING:
    from postsfilter.errors import InvalidInput, NotAllowed, NotFound, UnknownActor
    from postsfilter.permissions.guardian import Guardian
    from postsfilter.query.posts_filter import Page, PostsFilter
    from postsfilter.results.serializer import serialize_posts

__all__ = [
    "Guardian",
    "InvalidFilter",
    "InvalidInput",
    "NotAllowed",
    "NotFound",
    "Page",
    "PostsFilter",
    "Problem",
    "Query",
    "UnknownActor",
    "all_of",
    "any_of",
    "parse",
    "serialize_posts",
    "term",
]

# Django imports this package before models may be loaded, so these names load on first use.
_LAZY = {
    "Guardian": "permissions",
    "InvalidInput": "errors",
    "NotAllowed": "errors",
    "NotFound": "errors",
    "Page": "query",
    "PostsFilter": "query",
    "UnknownActor": "errors",
    "serialize_posts": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
