"""Previews of a node in the editor: a list's matches, a schedule's next runs, or a trigger's post."""

from itertools import islice
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.utils import timezone

from postsfilter.language import InvalidFilter, all_of
from postsfilter.permissions import Guardian
from postsfilter.query import MatchingTopics, Page, PostsFilter, describe_query
from postsfilter.results import TimeBudget, Total, format_time, serialize_posts
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.nodes.collector import item_size
from postsfilter_workflows.nodes.post_list import ListOperation
from postsfilter_workflows.nodes.triggers import PostTrigger, Schedule
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.services.audience_warnings import list_sources
from postsfilter_workflows.services.validation import find_expressions, static_parameters

_SAMPLE_SIZE = 20
_PREVIEW_POSTS = 3
_PREVIEW_RUNS = 5
_SHORT_LIST_SIZE = 500
_UNKNOWN = Total(0, is_exact=False)


def preview(node: Node, zone: ZoneInfo, quick: bool = False) -> dict[str, Any]:
    """Preview a node. A quick one may have lower bounds for its counts, no posts, and None for `restricted`."""
    operation = static_parameters(node)
    if isinstance(operation, Schedule) and bool(operation.cron) != bool(operation.interval):
        times = islice(operation.times_after(timezone.now(), zone), _PREVIEW_RUNS)
        return {"next_runs": [format_time(time) for time in times]}
    if isinstance(operation, PostTrigger) and not find_expressions(node):
        return {"post": _first_match(operation, zone)}
    if not isinstance(operation, ListOperation):
        return {}
    # An expression's value is unknown until a run, so its parameter is left out, and the editor says so.
    dynamic = list(find_expressions(node))
    static = {name: value for name, value in node.parameters.items() if name not in dynamic}
    operation = cast(ListOperation, static_parameters(node.model_copy(update={"parameters": static})))
    return {"list": _preview_list(operation, zone, TimeBudget(quick)) | {"left_out": dynamic}}


def _first_match(trigger: PostTrigger, zone: ZoneInfo) -> dict[str, Any] | None:
    """The post that a manual run would use."""
    post = trigger.find_post(zone)
    guardian = Guardian.for_username(trigger.actor_name())
    return next(map(_summarize_post, serialize_posts([post] if post else [], guardian)), None)


def _summarize_post(post: dict[str, Any]) -> dict[str, Any]:
    return {name: post[name] for name in ("id", "topic_title", "username", "excerpt")}


def _preview_list(operation: ListOperation, zone: ZoneInfo, budget: TimeBudget) -> dict[str, Any]:
    guardian = Guardian.for_username(operation.actor_username).snapshot()
    query = all_of(operation.queries().values())
    limited = PostsFilter(query, guardian, timezone=zone, limit=operation.max_results, offset=operation.offset)
    unlimited = limited.copy_with()
    if limited.errors:
        raise InvalidFilter(limited.errors)
    if operation.lists_one_per_topic():
        sample, count = _sample_topics(limited, budget)
        # The limits count topics, so any of the matches may be listed.
        limited = unlimited = limited.without_limit()
        matches = budget.total(unlimited, Total(count.count, is_exact=False))
    else:
        sample = budget.page(limited, _SAMPLE_SIZE)
        matches, count = _count(unlimited, limited, Total.from_page(sample), budget) if sample else (_UNKNOWN, _UNKNOWN)
    item_format = operation.item_format()
    by_id = {row.pk: row for row in sample.posts} if sample else {}
    posts = serialize_posts(by_id.values(), guardian, **item_format.options)
    sizes = [item_size(item_format.make(post, by_id[post["id"]])) for post in posts]
    return {
        "query": str(query),
        "description": describe_query(unlimited),
        "matches": matches.count,
        "matches_exact": matches.is_exact,
        "count": count.count,
        "count_exact": count.is_exact,
        "posts": [_summarize_post(post) for post in posts[:_PREVIEW_POSTS]],
        "estimated_bytes": count.count * sum(sizes) // max(len(sizes), 1),
        "cap_bytes": operation.cap_bytes,
        "restricted": sample and budget.attempt(lambda: _list_restrictions(limited, sample, count)),
    }


def _sample_topics(limited: PostsFilter, budget: TimeBudget) -> tuple[Page | None, Total]:
    """The first topics' first matches, and how many topics the list returns."""
    topics = MatchingTopics(limited)
    page = budget.attempt(lambda: topics.page(_SAMPLE_SIZE))
    if page is None:
        return None, _UNKNOWN
    sample = Page([match.post for match in page.topics], page.next_cursor)
    count = budget.attempt(topics.count) if page.next_cursor else None
    return sample, Total.from_page(sample) if count is None else Total(count)


def _count(unlimited: PostsFilter, limited: PostsFilter, sampled: Total, budget: TimeBudget) -> tuple[Total, Total]:
    """Count the matches, and those of them that the list returns. One count can usually be derived from the other."""
    is_complete = not limited.offset and sampled.count != limited.limit
    matches = budget.total(unlimited, Total(sampled.count, sampled.is_exact and is_complete))
    count = max(matches.count - limited.offset, sampled.count)
    if limited.limit is not None and count >= limited.limit:
        return matches, Total(limited.limit)
    # The query's own max_results applies after the offset, so it may have cut `matches` short of the list's end.
    is_exact = sampled.is_exact or (matches.is_exact and matches.count != unlimited.limit)
    return matches, budget.total(limited, Total(count, is_exact))


def _list_restrictions(limited: PostsFilter, sample: Page, count: Total) -> list[str]:
    # A short list is fetched as one page, which is faster than searching twice.
    is_short = sample.next_cursor and count.count <= _SHORT_LIST_SIZE
    sources = list_sources(limited, limited.page(_SHORT_LIST_SIZE, with_bodies=False) if is_short else sample)
    return [restriction.description for restriction in audience.get_restrictions(sources - {audience.FORUM})]
