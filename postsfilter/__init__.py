"""A permission-aware query language for forum posts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from postsfilter.language import InvalidFilter, Problem, Query, all_of, any_of, parse, term

if TYPE_CHECKING:
    from postsfilter.errors import InvalidInput, NotAllowed, NotFound, UnknownActor
    from postsfilter.permissions.guardian import Guardian
    from postsfilter.query.matching_topics import MatchingTopics
    from postsfilter.query.posts_filter import Page, PostsFilter
    from postsfilter.query.search import parse_search
    from postsfilter.results.serializer import serialize_posts
    from postsfilter.results.similar import similar_topics
    from postsfilter.results.summary import summarize
    from postsfilter.results.topics import read_thread, serialize_topics

__all__ = [
    "Guardian",
    "InvalidFilter",
    "InvalidInput",
    "MatchingTopics",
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
    "parse_search",
    "read_thread",
    "serialize_posts",
    "serialize_topics",
    "similar_topics",
    "summarize",
    "term",
]


def __getattr__(name: str) -> Any:
    """Import the names that need Django on first use, because Django imports this package before it loads models."""
    if name in __all__:
        for module_name in ("errors", "permissions", "query", "results"):
            if hasattr(module := import_module(f"{__name__}.{module_name}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
