"""Builds the output of `posts --explain`: a query's tree, the planner's steps, the SQL and the time."""

import re
import time
from collections.abc import Callable
from typing import Any

from postsfilter.db.connection import forum_connection
from postsfilter.language.printer import print_node
from postsfilter.language.tree import And, Node, Not, Term
from postsfilter.management.terminal import printable
from postsfilter.query.posts_filter import PostsFilter

_LONG_LIST = re.compile(r"\(((?:-?[0-9]+,){5})(?:-?[0-9]+,){5,}-?[0-9]+\)")
_MANY_COLUMNS = re.compile(r'^SELECT (?:"\w+"\."\w+", ){10,}"\w+"\."\w+"')


def explain(posts_filter: PostsFilter, run: Callable[[], str]) -> str:
    """`run` reads from the filter, and says what it got."""
    connection = forum_connection()
    statements: list[str] = []
    # Load the actor's permissions now, so that only the planner's own statements are shown.
    posts_filter.guardian.posts()

    def log_sql(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
        started = time.perf_counter()
        result = execute(sql, params, many, context)
        elapsed = _format_elapsed(started)
        executed = connection.ops.last_executed_query(context["cursor"], sql, params)
        statements.append(f"{elapsed}  {_shorten_sql(executed)}")
        return result

    started = time.perf_counter()
    with connection.execute_wrapper(log_sql):
        outcome = run()
    elapsed = _format_elapsed(started)
    sections = {
        "Tree": [*_format_tree(posts_filter.query.root), f"order:{posts_filter.resolution.order.name}"],
        "Plan": [f"{step.rule}: {step.detail}" for step in posts_filter.plan],
        "SQL": statements,
        "Time": [f"{elapsed} for {outcome}, on {connection.display_name}"],
    }
    return "\n\n".join("\n  ".join([name, *lines]) for name, lines in sections.items())


def _format_tree(node: Node) -> list[str]:
    if isinstance(node, Term):
        return [printable(print_node(node))]
    if isinstance(node, Not):
        return ["NOT", *(f"  {line}" for line in _format_tree(node.child))]
    lines = [f"  {line}" for child in node.children for line in _format_tree(child)]
    if isinstance(node, And):
        return ["AND", *lines] if lines else ["every post"]
    return ["OR", *lines] if lines else ["no post"]


def _shorten_sql(sql: str) -> str:
    return printable(_MANY_COLUMNS.sub("SELECT …", _LONG_LIST.sub(r"(\1…)", sql)))


def _format_elapsed(started: float) -> str:
    return f"{1000 * (time.perf_counter() - started):.1f} ms"
