"""Describes a query in a plain sentence, with its dates resolved."""

from typing import cast

from postsfilter.extensions.filter import Context, Filter, one_of
from postsfilter.extensions.registry import registry
from postsfilter.language.tree import EVERYTHING, And, Node, Not, Term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.resolver import clean_values


def describe_query(posts_filter: PostsFilter) -> str:
    posts_filter.raise_for_errors()
    root = posts_filter.query.root
    subject = "All posts" if root == EVERYTHING else f"Posts {_describe_node(root, posts_filter, is_nested=False)}"
    limit = "" if posts_filter.limit is None else f", at most {posts_filter.limit:,}"
    return f"{subject}; {posts_filter.resolution.order.label}{limit}."


def _describe_node(node: Node, posts_filter: PostsFilter, is_nested: bool = True) -> str:
    if isinstance(node, Term):
        filter_ = cast(Filter, registry.find_filter(node.key, posts_filter.guardian))
        values = clean_values(node, filter_)
        if node.subquery is not None:
            # Always in brackets, so that the reader can tell where the other post's terms end.
            values = [f"({_describe_node(node.subquery, posts_filter, is_nested=False)})"]
        if filter_.describe is None:
            return f"with {filter_.label.lower()} {one_of(values)}"
        return filter_.describe(values, Context(posts_filter.guardian, posts_filter.now, posts_filter.timezone, node))
    if isinstance(node, Not):
        inner = _describe_node(node.child, posts_filter)
        return f"without {inner.removeprefix('with ')}" if inner.startswith("with ") else f"not {inner}"
    *others, last = (_describe_node(child, posts_filter) for child in node.children)
    word = "and" if isinstance(node, And) else "or"
    joined = f"{', '.join(others)}, {word} {last}" if len(others) > 1 else f"{others[0]} {word} {last}"
    return f"({joined})" if is_nested else joined
