"""The resolved tree of a query, and its compilation to one `Q`.

Filters never negate their own conditions: NOT is pushed down to the leaves and applied here. The result is only ever
ANDed with the guardian's rules, so no term can widen what the actor sees.
"""

from dataclasses import dataclass

from django.db.models import Case, Q, Value, When

from postsfilter.db.expressions import ConditionField, match_nothing, or_all
from postsfilter.extensions.conditions import Condition, HasText, OnPost
from postsfilter.text.analyser import Phrase

# SQLite's parser overflows at about 30 nested parentheses, subqueries' own included.
_MAX_NESTING = 4
# PostgreSQL plans each ANDed subquery as a join, in time that explodes with their number. In a CASE it does not.
MAX_JOINED = 6
_MAX_MERGED_PHRASES = 50


@dataclass(frozen=True)
class Literal:
    """A leaf of the tree: one condition, or its negation."""

    condition: Condition
    negated: bool = False


@dataclass(frozen=True)
class Junction:
    """An AND or an OR. Without parts, an AND matches every post and an OR matches none."""

    is_and: bool
    parts: tuple["Resolved", ...]


Resolved = Literal | Junction


def compile_tree(node: Resolved) -> Q:
    parts = conjuncts(node)
    column_tests = [part for part in parts if isinstance(part, Literal) and isinstance(part.condition, OnPost)]
    others = [part for part in parts if not any(part is test for test in column_tests)]
    if len(others) <= MAX_JOINED:
        return _compile(Junction(True, tuple(parts)) if len(parts) != 1 else parts[0])
    joined, rest = others[: MAX_JOINED - 1], others[MAX_JOINED - 1 :]
    return _compile(Junction(True, (*column_tests, *joined))) & _compile_as_case(Junction(True, tuple(rest)))


def conjuncts(node: Resolved) -> list[Resolved]:
    if isinstance(node, Junction) and (node.is_and or len(node.parts) == 1):
        return [conjunct for part in node.parts for conjunct in conjuncts(part)]
    return [node]


def _compile(node: Resolved) -> Q:
    if isinstance(node, Literal):
        test = node.condition.as_q()
        return ~test if node.negated else test
    if height(node) > _MAX_NESTING:
        return _compile_as_case(node)
    parts = [_compile(part) for part in _merge_keywords(node)]
    if node.is_and:
        return Q(*parts) if parts else ~match_nothing()
    return or_all(parts)


def _merge_keywords(node: Junction) -> list[Resolved]:
    """`a OR b`, and `-a -b`, need only one search of the text index."""
    phrases, others, merged = list[Phrase](), list[Resolved](), 0
    for part in node.parts:
        if isinstance(part, Literal) and isinstance(part.condition, HasText) and part.negated == node.is_and:
            phrases += part.condition.phrases
            merged += 1
        else:
            others.append(part)
    if merged < 2 or len(phrases) > _MAX_MERGED_PHRASES:
        return list(node.parts)
    return [*others, Literal(HasText(tuple(phrases)), node.is_and)]


def negate(node: Resolved) -> Resolved:
    if isinstance(node, Literal):
        return Literal(node.condition, not node.negated)
    return Junction(not node.is_and, tuple(map(negate, node.parts)))


def literals(node: Resolved) -> list[Literal]:
    return [node] if isinstance(node, Literal) else [leaf for part in node.parts for leaf in literals(part)]


def _compile_as_case(node: Resolved) -> Q:
    """Compile a deep tree to one flat CASE. At each level the smaller parts become WHENs, and the largest goes on."""
    whens = []
    while isinstance(node, Junction) and node.parts:
        *smaller, largest = sorted(node.parts, key=lambda part: len(literals(part)))
        for part in smaller:
            deciding = negate(part) if node.is_and else part
            whens.append(When(_compile(deciding), then=Value(not node.is_and)))
        node = largest
    whens.append(When(_compile(node), then=Value(True)))
    return Q(Case(*whens, default=Value(False), output_field=ConditionField()))


def height(node: Resolved) -> int:
    return 0 if isinstance(node, Literal) else 1 + max(map(height, node.parts), default=0)
