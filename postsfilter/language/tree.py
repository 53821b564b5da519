"""The nodes of a query's tree.

Build them with `negate`, `conjoin` and `disjoin`, which keep the tree flat: there is no AND directly
inside an AND, no OR inside an OR, and no NOT inside a NOT.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

# These keys apply to the whole query, and select no posts.
DIRECTIVES = ("order", "max_results")
KEY_PATTERN = re.compile(r"[^\W\d][\w.-]*")
_EXCLUDE = re.compile(r"exclude_(?=[^\W\d])")


@dataclass(frozen=True)
class Value:
    text: str
    exact: bool = False
    # Kept in case they are part of a name: the full-width comma before the value, and the value in corner brackets.
    wide_comma: str = field(default="", compare=False, repr=False)
    bracketed: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Origin:
    """Where a term was typed. `depth` counts the parentheses around it."""

    fragment: str
    start: int
    end: int
    depth: int = 0


@dataclass(frozen=True)
class Term:
    key: str
    values: tuple[Value, ...]
    origin: Origin | None = field(default=None, compare=False, repr=False)
    # A term such as `topic_has:(…)` has this in place of values.
    subquery: "Node | None" = None


@dataclass(frozen=True)
class Not:
    child: "Node"


@dataclass(frozen=True)
class And:
    children: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    children: tuple["Node", ...]


Node = Term | Not | And | Or

EVERYTHING = And(())
# Every tree must be printable, and the language has no word for "nothing".
NOTHING = Not(Term("post_type", (Value("all"),)))


def negate(node: Node) -> Node:
    if node == EVERYTHING:
        return NOTHING
    return node.child if isinstance(node, Not) else Not(node)


def conjuncts(node: Node) -> tuple[Node, ...]:
    """Return the children of an AND, or else the node itself."""
    return node.children if isinstance(node, And) else (node,)


def conjoin(nodes: Iterable[Node]) -> Node:
    children = [child for node in nodes for child in conjuncts(node)]
    return children[0] if len(children) == 1 else And(tuple(children))


def disjoin(nodes: Iterable[Node]) -> Node:
    children = [child for node in nodes for child in (node.children if isinstance(node, Or) else [node])]
    if not children:
        return NOTHING
    if len(children) > 1 and EVERYTHING in children:
        # The other branches stay, so that a mistake in one is still reported.
        children = [NOTHING.child if child == EVERYTHING else child for child in children]
    return children[0] if len(children) == 1 else Or(tuple(children))


def with_subquery(key: str, subquery: Node, origin: Origin | None = None) -> Term:
    """Empty parentheses are an error, so a subquery that matches everything is spelled out."""
    return Term(key, (), origin, NOTHING.child if subquery == EVERYTHING else subquery)


def needs_parentheses(child: Node, parent: Node) -> bool:
    return isinstance(child, Or) or (isinstance(child, And) and isinstance(parent, Not))


def rejoin_names(term: Term) -> Term:
    """Read the term again, taking its full-width commas and corner brackets as parts of names."""
    values: list[Value] = []
    for value in term.values:
        text = value.bracketed or value.text
        if value.wide_comma and values:
            values[-1] = Value(values[-1].text + value.wide_comma + text, values[-1].exact)
        else:
            values.append(Value(text, value.exact))
    return replace(term, values=tuple(values))


def read_key(text: str) -> tuple[str, bool]:
    """Return a key without its `exclude_` prefixes, and whether they negate it."""
    key = text.lower() if text.isascii() else text
    negated = False
    while match := _EXCLUDE.match(key):
        key, negated = key[match.end() :], not negated
    return (key.lower() if key.isascii() else key), negated
