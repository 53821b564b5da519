"""Loading and counting posts. Every strategy of the planner ends here.

A strategy only proposes candidates. The statement that loads or counts them also applies the guardian's rules and
every part of the query, so no strategy can return a post that is hidden or does not match.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from django.db.models import Q
from django.db.models.functions import Greatest

from postsfilter.db.compiled import CompiledStatement, Sql, and_all, column_names, compile_q
from postsfilter.db.expressions import ROW_BY_ROW, SELDOM_TRUE, in_ids, row_by_row
from postsfilter.db.internals import instance_builder, related_setter
from postsfilter.extensions.conditions import Condition, HasText, Indexed, OnPost, OnTopic, Tagged, TopicHasText
from postsfilter.extensions.orders import Order
from postsfilter.models import Post, Topic
from postsfilter.query.compiler import Junction, Literal, Resolved, negate
from postsfilter.query.planner import predicates, thresholds
from postsfilter.query.planner.mentions import Mentions
from postsfilter.query.planner.search import Search
from postsfilter.query.related import Related

_TOPIC_COLUMNS = column_names(Topic, without=Topic.PLANNER_FIELDS)
_NOT_DELETED = Sql(f"NOT {Post._meta.db_table}.deleted")
_POSTS_JOINED_TO_TOPICS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("topic__deleted"))
_IDS_JOINED_TO_TOPICS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("id", "topic__kind"))
_TEXT_COLUMNS = ("id", "number", "topic__title", "raw")
_TEXTS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list(*_TEXT_COLUMNS))
_TOPIC_IDS = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list("topic_id", "topic__deleted"))
_PLACE_COLUMNS = ("created_at", "id", "topic_id", "topic__deleted")
_PLACES = CompiledStatement(lambda: Post.objects.filter(deleted=False).values_list(*_PLACE_COLUMNS))
_set_topic = related_setter(Post.topic.field)


def load_matches(search: Search, candidates: Q, walk_index: bool = False, topics_match: bool = False) -> list[Post]:
    """Load the first matches among the candidates, in one statement.

    With `walk_index`, the candidates are a keyset range, and the database follows the order's index to the limit.
    `topics_match` is a hint that their topics are known to pass the query.
    """
    statement, names = _posts_statement(search.order, walk_index, search.with_bodies)
    database = statement.database
    build_post, build_topic = instance_builder(Post, database, names), instance_builder(Topic, database, _TOPIC_COLUMNS)
    posts, topics = [], {}
    for row in statement.rows(*_post_filters(search, candidates, walk_index, topics_match), limit=search.limit):
        post = build_post(row[: len(names)])
        if post.topic_id not in topics:
            topics[post.topic_id] = build_topic(row[len(names) :])
        _set_topic(post, topics[post.topic_id])
        posts.append(post)
    return posts


def load_in_batches(search: Search, candidates: Q, topics_match: bool = False) -> list[Post]:
    """Sort the candidates' ids, which is cheap, and load them in growing batches until the page is full."""
    column_tests = [_compile_part(search, part) for part in search.parts if predicates.has_only(part, OnPost)]
    cheap_tests = and_all([_NOT_DELETED, *column_tests]).inside(SELDOM_TRUE)
    filters = candidates, cheap_tests, compile_q(Post, search.keyset_range).inside(ROW_BY_ROW)
    size = with_spares(search.limit)
    untested = len(search.parts) - len(column_tests) - (len(search.topic_parts) if topics_match else 0)
    if topics_match:
        likely_needed = thresholds.MAX_BATCH_POSTS if untested else size * 2
    else:
        # One part gave the candidates. Any other may rule out most of them, and to list them again is slow.
        likely_needed = thresholds.MAX_SORTED_POSTS if untested > 1 else thresholds.MAX_BATCH_POSTS
    ids = _sorted_ids(search.order, filters, likely_needed)
    posts: list[Post] = []
    while len(posts) < search.limit and (batch := list(islice(ids, size))):
        posts += load_matches(search.remaining_after(posts), in_ids("id", batch), topics_match=topics_match)
        size = min(size * 4, thresholds.MAX_BATCH_POSTS)
    return posts


def load_plain(search: Search, offset: int = 0) -> list[Post]:
    """The rule `plain`: run the same query as `search()`."""
    order = search.order
    if search.is_plannable and any(isinstance(each, Related) and each.relation.last_of for each in search.conditions):
        # For a page, PostgreSQL would look for the last post of a long topic again for each of its posts.
        keyset_range = search.keyset_range
        search = search.with_related_ids(lambda: keyset_range)
    posts = search.plain_queryset().select_related("topic").annotate(**order.annotations).order_by(*order.order_by)
    return list((posts if search.with_bodies else posts.defer(*Post.BODY_FIELDS))[offset : offset + search.limit])


def load_by_ids(search: Search, post_ids: list[int]) -> dict[int, Post]:
    """Load those of the posts that match."""
    search, candidates = replace(search, limit=len(post_ids)), in_ids("id", post_ids)
    if search.is_plannable:
        return {post.pk: post for post in load_matches(search, candidates)}
    return {post.pk: post for post in load_plain(replace(search, parts=(Literal(OnPost(candidates)), *search.parts)))}


def list_ids(search: Search, candidates: Q) -> list[int]:
    """The ids of the matches among the candidates, in any order."""
    if search.is_plannable:
        return [row[0] for row in _IDS_JOINED_TO_TOPICS.rows(*_post_filters(search, candidates))]
    return list(search.plain_queryset().filter(candidates).values_list("id", flat=True))


def list_texts(search: Search, candidates: Q | None = None) -> Iterator[tuple[int, str, str]]:
    """What `text_of` gives for each match among the candidates, in any order."""
    rows: Iterable[Any]
    if candidates is not None and search.is_plannable:
        rows = _TEXTS.rows(*_post_filters(search, candidates))
    else:
        rows = search.plain_queryset().filter(candidates or Q()).values_list(*_TEXT_COLUMNS).iterator()
    return ((post_id, title if number == 1 else "", raw) for post_id, number, title, raw in rows)


def text_of(post: Post) -> tuple[int, str, str]:
    """A post's id, title and body. Only a first post has a title."""
    return post.pk, post.topic.title if post.number == 1 else "", post.raw


def count_matches(search: Search, candidates: Q, limit: int | None = None) -> int:
    return _POSTS_JOINED_TO_TOPICS.count(*_post_filters(search, candidates), limit=limit)


def list_topic_ids(search: Search, candidates: Q) -> list[int]:
    """The topic of each match among the candidates."""
    return [topic_id for topic_id, _ in _TOPIC_IDS.rows(*_post_filters(search, candidates))]


def topics_by_post(search: Search, candidates: Q) -> dict[int, int]:
    """The topic of each match among the candidates, by the post's id, oldest first."""
    rows: Iterable[Any]
    if search.is_plannable:
        rows = _PLACES.rows(*_post_filters(search, candidates))
    else:
        rows = search.plain_queryset().filter(candidates).values_list(*_PLACE_COLUMNS)
    return {post_id: topic_id for _, post_id, topic_id, _ in sorted(rows)}


def topic_filters(search: Search) -> list[Sql]:
    """Filters for the visible topics that may hold a match."""
    _post_rule, topic_rule = search.guardian.access.compiled_rules
    return [compile_q(Topic, search.topic_filter), topic_rule.inside(ROW_BY_ROW)]


def with_spares(limit: int) -> int:
    """How many candidates to take for `limit` posts, since a few turn out to be hidden or deleted."""
    return limit + limit // 4 + 1


def _post_filters(search: Search, candidates: Q, walk_index: bool = False, topics_match: bool = False) -> list[Q | Sql]:
    """The whole WHERE clause: the candidates, the guardian's post and topic rules, and every part of the query."""

    def undecided() -> Q:
        """The candidates whose topic or author is worth checking. An unchecked one fails the term and its negation."""
        tests = [predicates.post_test(part) for part in search.parts if predicates.has_only(part, OnPost)]
        if matches_anyway := predicates.assume_false(Junction(True, search.parts), TopicHasText, Related):
            tests.append(predicates.post_test(negate(matches_anyway)))
        return Q(candidates, row_by_row(*tests))

    def check_candidate_topics(mentions: Mentions) -> bool:
        if not mentions.is_complete:
            topic_ids = Post.objects.filter(undecided(), deleted=False).values("topic_id")
            may_match = row_by_row(search.guardian.access.topic_rule(), predicates.topic_columns_filter(search.parts))
            mentions.check(Topic.objects.filter(may_match, pk__in=topic_ids))
        return True

    post_rule, topic_rule = search.guardian.access.compiled_rules
    before_join, after_join = [post_rule], [topic_rule]
    settled = search.with_topic_ids(check_candidate_topics).with_related_ids(undecided)
    early_kinds = _kinds_before_join(settled, topics_match)
    for part in sorted(settled.parts, key=predicates.cost):
        (before_join if predicates.has_only(part, *early_kinds) else after_join).append(_compile_part(search, part))
    if not walk_index:
        after_join.append(compile_q(Post, search.keyset_range))
    template = ROW_BY_ROW if walk_index else SELDOM_TRUE
    return [candidates, and_all(before_join).inside(template), and_all(after_join).inside(ROW_BY_ROW)]


def _kinds_before_join(search: Search, topics_match: bool) -> tuple[type[Condition], ...]:
    """Cheap tests run before a post is joined to its topic. So do others, if the join will rule out few posts."""
    if topics_match:
        return OnPost, Indexed, HasText
    if any(isinstance(condition, OnTopic) for condition in search.conditions):
        return (OnPost,)
    return OnPost, Indexed, Tagged, HasText


def _compile_part(search: Search, part: Resolved) -> Sql:
    compiled = search.state.compiled_parts
    if id(part) not in compiled:
        compiled[id(part)] = part, compile_q(Post, predicates.post_test(part))
    return compiled[id(part)][1]


def _sorted_ids(order: Order, filters: Sequence[Q | Sql], likely_needed: int) -> Iterator[int]:
    """Yield the ids in order. The first few are cheaper to sort out, so the rest are read only on demand."""
    first = [post_id for (post_id,) in _ids_statement(order).rows(*filters, limit=likely_needed)]
    yield from first
    if len(first) == likely_needed:
        seen = set(first)
        yield from (post_id for (post_id,) in _ids_statement(order).rows(*filters) if post_id not in seen)


@cache
def _ids_statement(order: Order) -> CompiledStatement:
    return CompiledStatement(lambda: Post.objects.filter(deleted=False).order_by(*_unindexed(order)).values_list("id"))


@cache
def _posts_statement(order: Order, walk_index: bool, with_bodies: bool) -> tuple[CompiledStatement, list[str]]:
    names = column_names(Post, without=() if with_bodies else Post.BODY_FIELDS)
    posts = Post.objects.filter(deleted=False).order_by(*order.order_by if walk_index else _unindexed(order))
    return CompiledStatement(lambda: posts.values_list(*names, *(f"topic__{name}" for name in _TOPIC_COLUMNS))), names


def _unindexed(order: Order) -> list[Any]:
    """The order, written so that the database cannot walk its index, which for old posts scans most of the table."""
    first = Greatest(order.keys[0], order.keys[0])
    return [first.desc() if order.descending else first.asc(), *order.order_by[1:]]
