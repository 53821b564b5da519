"""The one way that a planned post is read or counted.

A rule only proposes candidates. Here each is held to the guardian's rules and to every part, so no rule can widen.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from django.db.models import Q
from django.db.models.functions import Greatest

from postsfilter.db.compiled import CompiledStatement, Sql, and_all, columns, compile_q
from postsfilter.db.expressions import ROW_BY_ROW, SELDOM_TRUE, in_ids, row_by_row
from postsfilter.extensions.conditions import HasText, Indexed, OnPost
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.query.compiler import Resolved
from postsfilter.query.planner import forms, thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.query.planner.search import Search

_TOPIC_COLUMNS = columns(Topic, without=Topic.FOR_PLANS)
_LIVE = Sql(f"NOT {Post._meta.db_table}.deleted")
_WITH_TOPICS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("topic__deleted"))


def check(search: Search, candidates: Q, is_walk: bool = False, are_in_topics: bool = False) -> list[Post]:
    """The first matches among the candidates.

    A walk's candidates are a stretch of the order. It follows the order's index, and stops when it has enough.
    """
    template, names = _loading(search.order, is_walk, search.with_bodies)
    database, topics, posts = template.database, dict[int, Topic](), []
    for row in template.rows(*_tests(search, candidates, is_walk, are_in_topics), limit=search.wanted):
        post = Post.from_db(database, names, row[: len(names)])
        if post.topic_id not in topics:
            topics[post.topic_id] = Topic.from_db(database, _TOPIC_COLUMNS, row[len(names) :])
        Post.topic.field.set_cached_value(post, topics[post.topic_id])
        posts.append(post)
    return posts


def count_among(search: Search, candidates: Q, most: int | None = None) -> int:
    return _WITH_TOPICS.count(*_tests(search, candidates, is_walk=False), most=most)


def first_of(search: Search, candidates: Q, are_in_topics: bool = False) -> list[Post]:
    """Sort the candidates' ids, which is cheap, and check only as many as it takes."""
    own_columns = [_probe(search, part) for part in search.parts if forms.is_about(part, OnPost)]
    sifting = and_all([_LIVE, *own_columns]).inside(SELDOM_TRUE), compile_q(Post, search.stretch).inside(ROW_BY_ROW)
    size, found = with_spares(search.wanted), list[Post]()
    nearly_all_match = are_in_topics and len(own_columns) + len(search.topic_parts) == len(search.parts)
    ids = _ids(search.order, [candidates, *sifting], size * 2 if nearly_all_match else thresholds.LARGEST_BATCH)
    while len(found) < search.wanted and (batch := list(islice(ids, size))):
        found += check(search.following(found), in_ids("id", batch), are_in_topics=are_in_topics)
        size = min(size * 4, thresholds.LARGEST_BATCH)
    return found


def plain(search: Search, skipped: int = 0) -> list[Post]:
    posts = search.plain().select_related("topic").annotate(**search.order.annotations).order_by(*search.order.order_by)
    return list((posts if search.with_bodies else posts.defer(*Post.BODIES))[skipped : skipped + search.wanted])


def topic_tests(search: Search) -> list[Sql]:
    """For the visible topics that may hold a match."""
    return [compile_q(Topic, search.topic_test), _rules(search)[1].inside(ROW_BY_ROW)]


def with_spares(wanted: int) -> int:
    """A few candidates turn out hidden or deleted."""
    return wanted + wanted // 4 + 1


def _tests(search: Search, candidates: Q, is_walk: bool, are_in_topics: bool = False) -> list[Q | Sql]:
    def look(mentions: Mentions) -> bool:
        if not mentions.is_listed:
            own_columns = (forms.as_probe(part) for part in search.parts if forms.is_about(part, OnPost))
            reached = Post.objects.filter(candidates, row_by_row(*own_columns), deleted=False).values("topic_id")
            possible = row_by_row(search.guardian.access.topic_rule(), forms.of_own_columns(search.parts))
            mentions.look_at(Topic.objects.filter(possible, pk__in=reached))
        return True

    # A post is joined to its topic only once it has passed the cheap tests, or all its own if the topic will pass.
    first = (OnPost, Indexed, HasText) if are_in_topics else (OnPost,)
    own, joined = ([rule] for rule in _rules(search))
    for part in sorted(search.with_mentions(look).parts, key=forms.cost):
        (own if forms.is_about(part, *first) else joined).append(_probe(search, part))
    if not is_walk:
        joined.append(compile_q(Post, search.stretch))
    form = ROW_BY_ROW if is_walk else SELDOM_TRUE
    return [candidates, and_all(own).inside(form), and_all(joined).inside(ROW_BY_ROW)]


def _rules(search: Search) -> tuple[Sql, Sql]:
    if search.notes.rules is None:
        access = search.guardian.access
        search.notes.rules = compile_q(Post, access.post_rule()), compile_q(Topic, access.topic_rule())
    return search.notes.rules


def _probe(search: Search, part: Resolved) -> Sql:
    probes = search.notes.probes
    if id(part) not in probes:
        probes[id(part)] = part, compile_q(Post, forms.as_probe(part))
    return probes[id(part)][1]


def _ids(order: Order, tests: Sequence[Q | Sql], likely: int) -> Iterator[int]:
    """All, for a reader who seldom needs more than `likely`: sorting out the first is cheaper."""
    first = [post_id for (post_id,) in _listing(order).rows(*tests, limit=likely)]
    yield from first
    if len(first) == likely:
        given = set(first)
        yield from (post_id for (post_id,) in _listing(order).rows(*tests) if post_id not in given)


@cache
def _listing(order: Order) -> CompiledStatement:
    return CompiledStatement(lambda: Post.objects.filter(deleted=False).order_by(*_sorted(order)).values_list("id"))


@cache
def _loading(order: Order, is_walk: bool, with_bodies: bool) -> tuple[CompiledStatement, list[str]]:
    names = columns(Post, without=() if with_bodies else Post.BODIES)
    posts = Post.objects.filter(deleted=False).order_by(*order.order_by if is_walk else _sorted(order))
    return CompiledStatement(lambda: posts.values_list(*names, *(f"topic__{name}" for name in _TOPIC_COLUMNS))), names


def _sorted(order: Order) -> list[Any]:
    """The order, written so that no index can give it: a walk back to dormant posts passes most of the table."""
    first = Greatest(order.keys[0], order.keys[0])
    return [first.desc() if order.descending else first.asc(), *order.order_by[1:]]
