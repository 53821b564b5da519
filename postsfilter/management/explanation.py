"""`posts --explain`: a query's tree, the planner's steps, the SQL and the time."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from postsfilter.db.connection import forum_connection
from postsfilter.language.printer import print_node
from postsfilter.language.tree import And, Node, Not, Term
from postsfilter.management.terminal import printable
from postsfilter.query.posts_filter import PostsFilter

PAGE_SIZE = 50

_LONG_LIST = re.compile(r"\(((?:-?[0-9]+,){5})(?:-?[0-9]+,){5,}-?[0-9]+\)")
_MANY_COLUMNS = re.compile(r'^SELECT (?:"\w+"\."\w+", ){10,}"\w+"\."\w+"')


def explain(found: PostsFilter, is_count: bool) -> str:
    connection, statements = forum_connection(), list[str]()
    # Read now, so that only the planner's own statements are shown.
    found.guardian.posts()

    def record(execute: Callable[..., Any], sql: str, parameters: Any, many: bool, context: dict[str, Any]) -> Any:
        started = time.perf_counter()
        result = execute(sql, parameters, many, context)
        elapsed = _since(started)
        statements.append(
            f"{elapsed}  {_shortened(connection.ops.last_executed_query(context['cursor'], sql, parameters))}"
        )
        return result

    started = time.perf_counter()
    with connection.execute_wrapper(record):
        outcome = f"a count of {found.count():,}" if is_count else f"a page of {len(found.page(PAGE_SIZE).posts)}"
    sections = {
        "Time": [f"{_since(started)} for {outcome}, on {connection.display_name}"],
        "Tree": [*_tree(found.query.root), f"order:{found.resolution.order.name}"],
        "Plan": [f"{step.rule}: {step.detail}" for step in found.plan],
        "SQL": statements,
    }
    return "\n\n".join("\n  ".join([name, *sections[name]]) for name in ("Tree", "Plan", "SQL", "Time"))


def _tree(node: Node) -> Iterator[str]:
    if isinstance(node, Term):
        yield printable(print_node(node))
        return
    children = [node.child] if isinstance(node, Not) else node.children
    if isinstance(node, Not):
        yield "NOT"
    elif isinstance(node, And):
        yield "AND" if children else "every post"
    else:
        yield "OR" if children else "no post"
    yield from (f"  {line}" for child in children for line in _tree(child))


def _shortened(sql: str) -> str:
    return printable(_MANY_COLUMNS.sub("SELECT …", _LONG_LIST.sub(r"(\1…)", sql)))


def _since(started: float) -> str:
    return f"{1000 * (time.perf_counter() - started):.1f} ms"
