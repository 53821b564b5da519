"""A resolved tree to one `Q`.

Negation is the compiler's alone, and it is pushed down to the conditions. The result is only ever ANDed
with the guardian's rule, so no term can widen what the actor sees.
"""

from dataclasses import dataclass

from django.db.models import BooleanField, Case, Q, Value, When

from postsfilter.conditions import Condition
from postsfilter.sql import either, never

# SQLite's parser overflows at about 30 nested parentheses, subqueries' own included.
_TALLEST_NESTED = 4


@dataclass(frozen=True)
class Literal:
    condition: Condition
    negated: bool = False


@dataclass(frozen=True)
class Junction:
    is_and: bool
    parts: tuple["Resolved", ...]


Resolved = Literal | Junction


def compile_tree(node: Resolved) -> Q:
    if isinstance(node, Literal):
        test = node.condition.as_q()
        return ~test if node.negated else test
    if _height(node) > _TALLEST_NESTED:
        return _decision_list(node)
    parts = [compile_tree(part) for part in node.parts]
    if node.is_and:
        return Q(*parts) if parts else ~never()
    return either(parts)


def negated(node: Resolved) -> Resolved:
    if isinstance(node, Literal):
        return Literal(node.condition, not node.negated)
    return Junction(not node.is_and, tuple(map(negated, node.parts)))


def _decision_list(node: Resolved) -> Q:
    """A tall tree as one flat CASE: at each level, the smaller parts decide or the largest is followed."""
    decisions = []
    while isinstance(node, Junction) and node.parts:
        *smaller, largest = sorted(node.parts, key=_size)
        for part in smaller:
            deciding = negated(part) if node.is_and else part
            decisions.append(When(compile_tree(deciding), then=Value(not node.is_and)))
        node = largest
    decisions.append(When(compile_tree(node), then=Value(True)))
    return Q(Case(*decisions, default=Value(False), output_field=BooleanField()))


def _height(node: Resolved) -> int:
    return 0 if isinstance(node, Literal) else 1 + max(map(_height, node.parts), default=0)


def _size(node: Resolved) -> int:
    return 1 if isinstance(node, Literal) else sum(map(_size, node.parts))
