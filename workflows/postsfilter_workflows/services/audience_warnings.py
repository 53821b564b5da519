"""The audience check before any run, on what the nodes would read now."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from functools import cache

from django.db.models import QuerySet

from postsfilter.db import in_ids
from postsfilter.language import all_of, quote
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.query import Page, PostsFilter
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
    """`operations` are those of the nodes that have no error, with None for each parameter that has an expression."""
    budget = cache(TimeBudget)
    readers = {name: operation for name, operation in operations.items() if isinstance(operation, ReadOperation)}
    read_by = cache(lambda name: _foreseen_sources(readers[name], zone, budget()))
    for name, operation in operations.items():
        is_checked = type(operation).predict_audience is not Operation.predict_audience
        if not is_checked or getattr(operation, "allow_wider_audience", False):
            continue
        earlier = sorted(definition.ancestors(name) & readers.keys())
        # All together first, as most nodes pass.
        if not _failure(operation, set().union(*map(read_by, earlier))):
            continue
        for reader in earlier:
            if failure := _failure(operation, read_by(reader)):
                message = f"A run will fail here if {quote(reader)} reads what it matches now. {failure}"
                yield WorkflowWarning(message, node=name, field="allow_wider_audience")
                break


def sources_of_list(found: PostsFilter, page: Page) -> set[Source]:
    """Of all that is found. Where `page` is all of it, there is no second search."""
    return _sources_of_page(found, page) if page.next_cursor is None else _sources(found, found.search())


def _failure(operation: Operation, sources: set[Source]) -> NodeError | None:
    try:
        operation.predict_audience(sources)
    except NodeError as error:
        return error
    return None


def _foreseen_sources(operation: ReadOperation, zone: tzinfo, budget: TimeBudget) -> set[Source]:
    """Never more than a run would read. It is less where an expression decides, or the search takes long."""
    sources = {audience.FORUM}
    # What an expression will give is unknown, and leaving its filter out would find too much.
    if any(getattr(operation, name) is None for name in type(operation).model_fields):
        return sources
    guardian = Guardian.for_username(operation.actor_name()).snapshot()
    query = operation.predict_query() or (all_of(parts.values()) if (parts := operation.queries()) else None)
    if query is None or not guardian.is_logged_in:
        return sources
    limit, offset = (operation.max_results, operation.offset) if isinstance(operation, ListOperation) else (None, 0)
    found = PostsFilter(query, guardian, timezone=zone, limit=limit, offset=offset)
    if found.errors:
        return sources
    sources |= found.resolution.used
    if sample := budget.page(found, _SAMPLE_POSTS):
        sources |= budget.attempt(lambda: sources_of_list(found, sample)) or _sources_of_page(found, sample)
    return sources


def _sources_of_page(found: PostsFilter, page: Page) -> set[Source]:
    return _sources(found, found.guardian.posts().filter(in_ids("id", (post.pk for post in page.posts))))


def _sources(found: PostsFilter, posts: QuerySet[Post]) -> set[Source]:
    tags = found.guardian.shown_tags().filter(readers__isnull=False, topictag__topic_id__in=posts.values("topic_id"))
    return audience.sources_of_posts(posts) | found.resolution.used | {("tag", tag.pk) for tag in tags.distinct()}
