"""The `Query` class, and functions that build a query without parsing text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date

from postsfilter.language import tree
from postsfilter.language.names import UNSTORABLE_CHARACTERS
from postsfilter.language.printer import print_node
from postsfilter.language.problems import InvalidFilter, Problem, quote
from postsfilter.language.tree import Node, Term, Value


@dataclass(frozen=True)
class Query:
    """A tree of terms and its directives. `Query()` matches everything.

    Combine queries with `&`, `|` and `~`. A combination keeps the `problems` of all its parts, so an invalid part
    is never silently dropped.
    """

    root: Node = tree.EVERYTHING
    directives: tuple[Term, ...] = ()
    problems: tuple[Problem, ...] = ()

    def __and__(self, other: "Query") -> "Query":
        return all_of([self, other]) if isinstance(other, Query) else NotImplemented

    def __or__(self, other: "Query") -> "Query":
        return any_of([self, other]) if isinstance(other, Query) else NotImplemented

    def __invert__(self) -> "Query":
        return Query(tree.negate(self.root), self.directives, self.problems + _check_directives(self, "negated"))

    def __str__(self) -> str:
        """Return the canonical text. An invalid query raises, because its valid terms alone would match other posts."""
        if self.problems:
            raise InvalidFilter(self.problems)
        return " ".join(filter(None, map(print_node, (self.root, *self.directives))))


def term(key: str, *values: str | int | date | Query, exact: bool = False) -> Query:
    """Build one `key:value,value` term. Values are taken literally: nothing in them is read as syntax.

    A key such as `topic_has` takes one Query instead.
    """
    if subqueries := [value for value in values if isinstance(value, Query)]:
        return _term_with_subquery(key, subqueries[0], is_alone=len(values) == 1 and not exact)
    texts = [value.isoformat() if isinstance(value, date) else str(value) for value in values]
    name, negated = tree.read_key(key)
    node = Term(name, tuple(Value(text, exact) for text in texts))
    if not tree.KEY_PATTERN.fullmatch(key):
        message = f"{quote(key)} is not the name of a filter."
    elif not all(isinstance(value, str | int | date) for value in values):
        message = f"A value of {key}: must be text, a whole number or a date."
    elif not texts or not all(text.strip() for text in texts):
        message = f"{key}: needs a value."
    elif any(map(UNSTORABLE_CHARACTERS.search, texts)):
        message = f"A value of {key}: holds a NUL or half of a surrogate pair."
    elif name not in tree.DIRECTIVES:
        return Query(tree.negate(node) if negated else node)
    elif negated:
        message = f"{name}: applies to the whole query, and cannot be negated."
    else:
        return Query(directives=(node,))
    return Query(problems=(Problem(message, UNSTORABLE_CHARACTERS.sub("\ufffd", print_node(node))),))


def _term_with_subquery(key: str, subquery: Query, is_alone: bool) -> Query:
    name, negated = tree.read_key(key)
    if not tree.KEY_PATTERN.fullmatch(key) or name in tree.DIRECTIVES or not is_alone:
        message = (
            f"A query can only be the one value of a filter such as topic_has, and here it is given to {quote(key)}."
        )
        return Query(problems=(Problem(message),))
    misuse = "applies to the whole query, and cannot stand in parentheses."
    misplaced = (Problem(f"{each.key}: {misuse}", print_node(each)) for each in subquery.directives)
    node = tree.with_subquery(name, subquery.root)
    return Query(tree.negate(node) if negated else node, problems=(*subquery.problems, *misplaced))


def without_origins(query: Query) -> Query:
    """Forget where the terms were typed, so that an error's position cannot be taken for one in another text."""

    def forget(node: Node) -> Node:
        if isinstance(node, Term):
            return replace(node, origin=None, subquery=node.subquery and forget(node.subquery))
        if isinstance(node, tree.Not):
            return tree.Not(forget(node.child))
        return replace(node, children=tuple(map(forget, node.children)))

    return replace(query, root=forget(query.root))


def all_of(queries: Iterable[Query]) -> Query:
    """Combine queries with AND. An empty list matches every post."""
    return _combine(tree.conjoin, list(queries))


def any_of(queries: Iterable[Query]) -> Query:
    """Combine queries with OR. An empty list matches no post."""
    sides = list(queries)
    combined = _combine(tree.disjoin, sides)
    misplaced = (problem for side in sides if len(sides) > 1 for problem in _check_directives(side, "a side of OR"))
    return replace(combined, problems=(*combined.problems, *misplaced))


def _check_directives(query: Query, misuse: str) -> tuple[Problem, ...]:
    """A query that has only directives, such as `order:likes`, cannot be negated or be a side of OR."""
    directives = query.directives if query.root == tree.EVERYTHING else ()
    message = f"applies to the whole query, and cannot be {misuse}."
    return tuple(Problem(f"{directive.key}: {message}", print_node(directive)) for directive in directives)


def _combine(join: Callable[[Iterable[Node]], Node], queries: list[Query]) -> Query:
    return Query(
        join(query.root for query in queries),
        tuple(directive for query in queries for directive in query.directives),
        tuple(problem for query in queries for problem in query.problems),
    )
