"""Warnings, before any run, that the audience check would fail on what the nodes would read now."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from functools import cache

from postsfilter.db import in_ids
from postsfilter.language import all_of, quote
from postsfilter.permissions import Guardian
from postsfilter.query import MatchingTopics, Page, PostsFilter
from postsfilter.results import TimeBudget
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.errors import NodeError, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.nodes.base import Operation
from postsfilter_workflows.nodes.post_list import ListOperation
from postsfilter_workflows.nodes.reading import ReadOperation
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.audience import Source

_SAMPLE_POSTS = 20


def audience_warnings(
    definition: Definition, operations: Mapping[str, Operation], zone: tzinfo
) -> Iterator[WorkflowProblem]:
    """Warn of each node that would fail. `operations` are the valid nodes', with None where there is an expression."""
    budget = cache(TimeBudget)  # One for all nodes, started when it is first needed.
    readers = {name: operation for name, operation in operations.items() if isinstance(operation, ReadOperation)}
    sources_read_by = cache(lambda name: _predict_sources(readers[name], zone, budget()))
    for name, operation in operations.items():
        has_check = type(operation).predict_audience is not Operation.predict_audience
        if not has_check or getattr(operation, "allow_wider_audience", False):
            continue
        earlier = sorted(definition.ancestors(name) & readers.keys())
        # Most nodes pass, so try all the sources at once before looking for the node to blame.
        if not _audience_error(operation, set().union(*map(sources_read_by, earlier))):
            continue
        for reader in earlier:
            if error := _audience_error(operation, sources_read_by(reader)):
                message = f"A run will fail here if {quote(reader)} reads what it matches now. {error}"
                yield WorkflowWarning(message, node=name, field="allow_wider_audience")
                break


def list_sources(posts_filter: PostsFilter, page: Page) -> set[Source]:
    """The sources of everything that the filter matches. If `page` holds it all, there is no second search."""
    return _sources(posts_filter, page if page.next_cursor is None else None)


def _audience_error(operation: Operation, sources: set[Source]) -> NodeError | None:
    try:
        operation.predict_audience(sources)
    except NodeError as error:
        return error
    return None


def _predict_sources(operation: ReadOperation, zone: tzinfo, budget: TimeBudget) -> set[Source]:
    """The sources that a run would read, or fewer if an expression decides or the search is slow. Never more."""
    sources = {audience.FORUM}
    # What an expression will give is unknown, and leaving its filter out would match too much.
    if any(getattr(operation, name) is None for name in type(operation).model_fields):
        return sources
    guardian = Guardian.for_username(operation.actor_name()).snapshot()
    query = operation.predict_query() or (all_of(parts.values()) if (parts := operation.queries()) else None)
    if query is None or not guardian.is_logged_in:
        return sources
    limit, offset = (operation.max_results, operation.offset) if isinstance(operation, ListOperation) else (None, 0)
    posts_filter = PostsFilter(query, guardian, timezone=zone, limit=limit, offset=offset)
    if posts_filter.errors:
        return sources
    sources |= posts_filter.resolution.dependencies
    if isinstance(operation, ListOperation) and operation.lists_one_per_topic():
        if topics := budget.attempt(lambda: MatchingTopics(posts_filter).page(_SAMPLE_POSTS).topics):
            sources |= _sources(posts_filter, Page([match.post for match in topics], None))
    elif sample := budget.page(posts_filter, _SAMPLE_POSTS):
        sources |= budget.attempt(lambda: list_sources(posts_filter, sample)) or _sources(posts_filter, sample)
    return sources


def _sources(posts_filter: PostsFilter, page: Page | None) -> set[Source]:
    """The sources of the page's posts or, without a page, of every match."""
    guardian = posts_filter.guardian
    posts = guardian.posts().filter(in_ids("id", (post.pk for post in page.posts))) if page else posts_filter.search()
    tags = guardian.readable_tags().filter(readers__isnull=False, topictag__topic_id__in=posts.values("topic_id"))
    tag_sources: set[Source] = {("tag", tag.pk) for tag in tags.distinct()}
    return audience.sources_of_posts(posts) | posts_filter.resolution.dependencies | tag_sources
