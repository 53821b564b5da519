"""What the editor shows while a node is being set up: a list's matches, a schedule's next runs, a post."""

from itertools import islice
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.utils import timezone

from postsfilter.language import InvalidFilter, all_of
from postsfilter.permissions import Guardian
from postsfilter.query import Page, PostsFilter, describe_query
from postsfilter.results import TimeBudget, Total, format_time, serialize_posts
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.nodes.collector import size_of
from postsfilter_workflows.nodes.post_list import ListOperation
from postsfilter_workflows.nodes.triggers import PostCreated, Schedule
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.services.audience_warnings import sources_of_list
from postsfilter_workflows.services.validation import expressions_of, static_parameters

_SAMPLE_POSTS, _SHOWN_POSTS, _SHOWN_RUNS = 20, 3, 5
_MOST_LISTED = 500
_UNKNOWN = Total(0, is_exact=False)


def preview(node: Node, zone: ZoneInfo, quick: bool = False) -> dict[str, Any]:
    """A quick one may give lower bounds for its counts, no posts, and None for `restricted`."""
    operation = static_parameters(node)
    if isinstance(operation, Schedule) and bool(operation.cron) != bool(operation.interval):
        return {"next_runs": list(map(format_time, islice(operation.times_after(timezone.now(), zone), _SHOWN_RUNS)))}
    if isinstance(operation, PostCreated) and not expressions_of(node):
        return {"post": _first_match(operation, zone)}
    if not isinstance(operation, ListOperation):
        return {}
    # What an expression will give is unknown, so its parameter is left out, and the editor says so.
    dynamic = list(expressions_of(node))
    fixed = node.model_copy(
        update={"parameters": {name: value for name, value in node.parameters.items() if name not in dynamic}}
    )
    return {
        "list": _of_list(cast(ListOperation, static_parameters(fixed)), zone, TimeBudget(quick)) | {"left_out": dynamic}
    }


def _first_match(trigger: PostCreated, zone: ZoneInfo) -> dict[str, Any] | None:
    """The post that a run by hand would take."""
    post, guardian = trigger.find_post(zone), Guardian.for_username(trigger.actor_name())
    return next(map(_outline, serialize_posts([post] if post else [], guardian)), None)


def _outline(post: dict[str, Any]) -> dict[str, Any]:
    return {name: post[name] for name in ("id", "topic_title", "username", "excerpt")}


def _of_list(operation: ListOperation, zone: ZoneInfo, budget: TimeBudget) -> dict[str, Any]:
    guardian, query = Guardian.for_username(operation.actor_username).snapshot(), all_of(operation.queries().values())
    given = PostsFilter(query, guardian, timezone=zone, limit=operation.max_results, offset=operation.offset)
    every = given.copy_with()
    if given.errors:
        raise InvalidFilter(given.errors)
    sample, shape = budget.page(given, _SAMPLE_POSTS), operation.shape()
    by_id = {row.pk: row for row in sample.posts} if sample else {}
    posts = serialize_posts(by_id.values(), guardian, **shape.options)
    sizes = [size_of(shape.make(post, by_id[post["id"]])) for post in posts]
    matches, count = _totals(every, given, Total.shown_by(sample), budget) if sample else (_UNKNOWN, _UNKNOWN)
    return {
        "query": str(query),
        "description": describe_query(every),
        "matches": matches.count,
        "matches_exact": matches.is_exact,
        "count": count.count,
        "count_exact": count.is_exact,
        "posts": [_outline(post) for post in posts[:_SHOWN_POSTS]],
        "estimated_bytes": count.count * sum(sizes) // max(len(sizes), 1),
        "cap_bytes": operation.cap_bytes,
        "restricted": sample and budget.attempt(lambda: _restricted(given, sample, count)),
    }


def _totals(every: PostsFilter, given: PostsFilter, sampled: Total, budget: TimeBudget) -> tuple[Total, Total]:
    """How many match, and how many of those the list gives. One usually follows from the other."""
    is_uncut = not given.offset and sampled.count != given.limit
    matches = budget.total(every, Total(sampled.count, sampled.is_exact and is_uncut))
    count = max(matches.count - given.offset, sampled.count)
    if given.limit is not None and count >= given.limit:
        return matches, Total(given.limit)
    # The query's own max_results applies after the offset, so it may have cut `matches` short of the list's end.
    is_exact = sampled.is_exact or (matches.is_exact and matches.count != every.limit)
    return matches, budget.total(given, Total(count, is_exact))


def _restricted(given: PostsFilter, sample: Page, count: Total) -> list[str]:
    # A short list is found once, as a page, which is faster than searching twice.
    page = given.page(_MOST_LISTED, with_bodies=False) if sample.next_cursor and count.count <= _MOST_LISTED else sample
    return [restriction.what for restriction in audience.restrictions(sources_of_list(given, page) - {audience.FORUM})]
