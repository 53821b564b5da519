"""A resolved tree in the two forms that the planner needs: as a test of one post, and as a filter of topics."""

from collections.abc import Callable, Iterable

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.expressions import ExistsPerRow, InSubquery, match_nothing, or_all, row_by_row
from postsfilter.db.internals import via_relation
from postsfilter.extensions.conditions import (
    Condition,
    HasCharacters,
    HasText,
    Indexed,
    Isolated,
    OnPost,
    OnTopic,
    OnTopicColumns,
    Tagged,
)
from postsfilter.models import Topic, TopicTag
from postsfilter.query.compiler import MAX_JOINED, Junction, Literal, Resolved, literals
from postsfilter.text import search as text

_CHEAPEST_FIRST = (OnPost, OnTopicColumns, Indexed, Tagged, OnTopic, HasText, Condition)


def has_only(node: Resolved, *kinds: type[Condition]) -> bool:
    return all(isinstance(literal.condition, kinds) for literal in literals(node))


def has_any(node: Resolved, *kinds: type[Condition]) -> bool:
    return any(isinstance(literal.condition, kinds) for literal in literals(node))


def tests_only_topics(node: Resolved) -> bool:
    return has_only(node, OnTopic, Tagged)


def cost(node: Resolved) -> int:
    """The rank in `_CHEAPEST_FIRST` of the node's most expensive condition."""
    ranks = (
        next(rank for rank, kind in enumerate(_CHEAPEST_FIRST) if isinstance(literal.condition, kind))
        for literal in literals(node)
    )
    return max(ranks, default=0)


def post_test(node: Resolved) -> Q:
    """The node as a test of one post at a time, whose cost does not grow with the forum."""
    return _combine(node, _for_post)


def assume_false(node: Resolved, *kinds: type[Condition]) -> Resolved | None:
    """What is left of the node if every leaf of these kinds fails. None if that can match nothing."""
    if isinstance(node, Literal):
        return None if isinstance(node.condition, kinds) else node
    parts = tuple(filter(None, (assume_false(part, *kinds) for part in node.parts)))
    return Junction(node.is_and, parts) if (len(parts) == len(node.parts) if node.is_and else parts) else None


def topic_filter(parts: list[Resolved]) -> Q:
    """Parts that test only topics, as a filter for which the database may use an index."""
    required = [part for part in parts if isinstance(part, Literal) and not part.negated]
    if len(required) == 1 and isinstance(tagged := required[0].condition, Tagged) and not tagged.all_of:
        others = [_combine(part, _for_topic) for part in parts if part is not required[0]]
        return Q(InSubquery(TopicTag.objects.filter(tagged.any_of).values("topic_id")), row_by_row(*others))
    tests = [_combine(part, _for_topic) for part in sorted(parts, key=lambda part: (part not in required, cost(part)))]
    return Q(*tests[:MAX_JOINED], row_by_row(*tests[MAX_JOINED:]))


def topic_columns_filter(parts: Iterable[Resolved]) -> Q:
    """Those of the parts that test only a topic's own columns, as a filter of topics."""
    return Q(*(_combine(part, _for_topic) for part in parts if has_only(part, OnTopicColumns)))


def _combine(node: Resolved, to_q: Callable[[Literal], Q]) -> Q:
    if isinstance(node, Literal):
        return ~to_q(node) if node.negated else to_q(node)
    parts = [_combine(part, to_q) for part in sorted(node.parts, key=cost)]
    return (Q(*parts) if parts else ~match_nothing()) if node.is_and else or_all(parts)


def _for_post(literal: Literal) -> Q:
    match condition := literal.condition:
        case OnTopicColumns(test):
            return via_relation("topic", test)
        case OnTopic() | Isolated() | Indexed() | Tagged():
            return condition.as_q(ExistsPerRow)
        case HasText(phrases):
            return text.probe(phrases)
        case HasCharacters():
            return condition.as_q(is_probe=True)
    return condition.as_q()


def _for_topic(literal: Literal) -> Q:
    match literal.condition:
        case OnTopicColumns(test):
            return test
        case OnTopic(test):
            return Q(Exists(Topic.objects.filter(test, pk=OuterRef("pk"))))
        case Tagged() as tagged:
            return tagged.as_topic_q(is_negated=literal.negated)
    raise TypeError(f"{literal.condition} is not about topics.")
