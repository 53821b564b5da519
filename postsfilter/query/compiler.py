"""A resolved tree to one `Q`.

Negation is the compiler's alone, and it is pushed down to the conditions. The result is only ever ANDed
with the guardian's rule, so no term can widen what the actor sees.
"""

from dataclasses import dataclass

from django.db.models import Case, Q, Value, When

from postsfilter.db.expressions import ConditionField, match_nothing, or_all
from postsfilter.extensions.conditions import Condition, OnPost

# SQLite's parser overflows at about 30 nested parentheses, subqueries' own included.
_TALLEST_NESTED = 4
# PostgreSQL plans each ANDed subquery as a join, in time that explodes with their number. In a CASE it does not.
MOST_JOINED = 6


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
    parts = conjuncts(node)
    plain = [part for part in parts if isinstance(part, Literal) and isinstance(part.condition, OnPost)]
    others = [part for part in parts if not any(part is each for each in plain)]
    if len(others) <= MOST_JOINED:
        return _compile(Junction(True, tuple(parts)) if len(parts) != 1 else parts[0])
    joined, rest = others[: MOST_JOINED - 1], others[MOST_JOINED - 1 :]
    return _compile(Junction(True, (*plain, *joined))) & _decision_list(Junction(True, tuple(rest)))


def conjuncts(node: Resolved) -> list[Resolved]:
    if isinstance(node, Junction) and (node.is_and or len(node.parts) == 1):
        return [conjunct for part in node.parts for conjunct in conjuncts(part)]
    return [node]


def _compile(node: Resolved) -> Q:
    if isinstance(node, Literal):
        test = node.condition.as_q()
        return ~test if node.negated else test
    if height(node) > _TALLEST_NESTED:
        return _decision_list(node)
    parts = [_compile(part) for part in node.parts]
    if node.is_and:
        return Q(*parts) if parts else ~match_nothing()
    return or_all(parts)


def negated(node: Resolved) -> Resolved:
    if isinstance(node, Literal):
        return Literal(node.condition, not node.negated)
    return Junction(not node.is_and, tuple(map(negated, node.parts)))


def literals(node: Resolved) -> list[Literal]:
    return [node] if isinstance(node, Literal) else [each for part in node.parts for each in literals(part)]


def _decision_list(node: Resolved) -> Q:
    """A tall tree as one flat CASE: at each level, the smaller parts decide or the largest is followed."""
    decisions = []
    while isinstance(node, Junction) and node.parts:
        *smaller, largest = sorted(node.parts, key=lambda part: len(literals(part)))
        for part in smaller:
            deciding = negated(part) if node.is_and else part
            decisions.append(When(_compile(deciding), then=Value(not node.is_and)))
        node = largest
    decisions.append(When(_compile(node), then=Value(True)))
    return Q(Case(*decisions, default=Value(False), output_field=ConditionField()))


def height(node: Resolved) -> int:
    return 0 if isinstance(node, Literal) else 1 + max(map(height, node.parts), default=0)
