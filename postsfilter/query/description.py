"""A query as a plain sentence, with its dates resolved."""

from typing import cast

from postsfilter.extensions.filter import Context, Filter, one_of
from postsfilter.extensions.registry import registry
from postsfilter.language import InvalidFilter
from postsfilter.language.tree import EVERYTHING, And, Node, Not, Term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.resolver import read_values


def describe_query(found: PostsFilter) -> str:
    if found.errors:
        raise InvalidFilter(found.errors)
    root = found.query.root
    subject = "All posts" if root == EVERYTHING else f"Posts {_phrase(root, found, is_nested=False)}"
    limit = "" if found.limit is None else f", at most {found.limit:,}"
    return f"{subject}; {found.resolution.order.label}{limit}."


def _phrase(node: Node, found: PostsFilter, is_nested: bool = True) -> str:
    if isinstance(node, Term):
        known = cast(Filter, registry.find_filter(node.key, found.guardian))
        values = read_values(node, known)
        if known.describe is None:
            return f"with {known.label.lower()} {one_of(values)}"
        return known.describe(values, Context(found.guardian, found.now, found.timezone, node))
    if isinstance(node, Not):
        inner = _phrase(node.child, found)
        return f"without {inner.removeprefix('with ')}" if inner.startswith("with ") else f"not {inner}"
    *others, last = (_phrase(child, found) for child in node.children)
    word = "and" if isinstance(node, And) else "or"
    joined = f"{', '.join(others)}{',' * (len(others) > 1)} {word} {last}"
    return f"({joined})" if is_nested else joined
