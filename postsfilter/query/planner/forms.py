"""A resolved tree in the two forms that the planner needs: as a test of one post, and as a set of topics."""

from collections.abc import Callable, Iterable

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.expressions import InSubquery, match_nothing, or_all, row_by_row, via_relation
from postsfilter.extensions.conditions import (
    Condition,
    HasText,
    Indexed,
    Isolated,
    OnPost,
    OnTopic,
    OnTopicColumns,
    Tagged,
)
from postsfilter.models import Post, Topic, TopicTag
from postsfilter.query.compiler import MOST_JOINED, Literal, Resolved, literals
from postsfilter.text import search as text

_CHEAPEST_FIRST = (OnPost, OnTopicColumns, Indexed, Tagged, OnTopic, HasText, Condition)


class Probe(Exists):
    """With an OFFSET, PostgreSQL runs the subquery for the row at hand, and never for all rows beforehand."""

    template = "EXISTS(%(subquery)s OFFSET 0)"


def is_about(node: Resolved, *kinds: type[Condition]) -> bool:
    return all(isinstance(literal.condition, kinds) for literal in literals(node))


def is_about_topics(node: Resolved) -> bool:
    return is_about(node, OnTopic, Tagged)


def cost(node: Resolved) -> int:
    ranks = (
        next(rank for rank, kind in enumerate(_CHEAPEST_FIRST) if isinstance(literal.condition, kind))
        for literal in literals(node)
    )
    return max(ranks, default=0)


def as_probe(node: Resolved) -> Q:
    """A test of one post. Its cost does not grow with the forum."""
    return _combined(node, lambda literal: _probe(literal.condition))


def as_topics(parts: list[Resolved]) -> Q:
    """A test of topics, which the database may find through an index. The parts must be about topics."""
    required = [part for part in parts if isinstance(part, Literal) and not part.negated]
    if len(required) == 1 and isinstance(tagged := required[0].condition, Tagged) and not tagged.all_of:
        others = [_combined(part, _topics) for part in parts if part is not required[0]]
        return Q(InSubquery(TopicTag.objects.filter(tagged.any_of).values("topic_id")), row_by_row(*others))
    tests = [_combined(part, _topics) for part in sorted(parts, key=lambda part: (part not in required, cost(part)))]
    return Q(*tests[:MOST_JOINED], row_by_row(*tests[MOST_JOINED:]))


def of_own_columns(parts: Iterable[Resolved]) -> Q:
    """The parts that test a topic's own columns, as a test of topics."""
    return Q(*(_combined(part, _topics) for part in parts if is_about(part, OnTopicColumns)))


def _combined(node: Resolved, form: Callable[[Literal], Q]) -> Q:
    if isinstance(node, Literal):
        return ~form(node) if node.negated else form(node)
    parts = [_combined(part, form) for part in sorted(node.parts, key=cost)]
    return (Q(*parts) if parts else ~match_nothing()) if node.is_and else or_all(parts)


def _probe(condition: Condition) -> Q:
    match condition:
        case OnTopicColumns(test):
            return via_relation("topic", test)
        case OnTopic(test):
            return Q(Probe(Topic.objects.filter(test, pk=OuterRef("topic_id"))))
        case Isolated(test):
            return Q(Probe(Post.objects.filter(test, pk=OuterRef("pk"))))
        case Indexed() | Tagged():
            return condition.as_q(Probe)
        case HasText(phrases):
            return text.probe(phrases)
    return condition.as_q()


def _topics(literal: Literal) -> Q:
    match literal.condition:
        case OnTopicColumns(test):
            return test
        case OnTopic(test):
            return Q(Exists(Topic.objects.filter(test, pk=OuterRef("pk"))))
        case Tagged() as tagged:
            return tagged.as_topic_q(is_negated=literal.negated)
    raise TypeError(f"{literal.condition} is not about topics.")
