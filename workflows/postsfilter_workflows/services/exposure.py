"""Finding the posts that passed the audience check when they were made, and would fail it now."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from postsfilter.db import in_ids
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Effect, Run
from postsfilter_workflows.nodes.publishing import PublishOperation
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.services.validation import static_parameters

_RUNS_CHECKED = 50
_POSTING_TYPES = ("action:post", "action:create_post", "action:topic")


class Exposure(NamedTuple):
    run: Run
    post: Post
    # Describes the source that the run used, and that some readers of the post may not read.
    what: str


def find_exposures(guardian: Guardian, run_id: int | None = None) -> Iterator[Exposure]:
    find_gap = cache(audience.find_audience_gap)
    # Replies to single posts can be so many that they would crowd out the reports.
    runs = Run.objects.filter(pk__in=Effect.objects.values("run")).exclude(cause__in=Run.REACTIVE)
    for run in runs.order_by("-id")[:_RUNS_CHECKED] if run_id is None else runs.filter(pk=run_id):
        for post_ids, sources in _published_posts(run):
            for post in (
                guardian.posts().filter(in_ids("id", post_ids)).select_related("topic").defer(*Post.BODY_FIELDS)
            ):
                if gap := find_gap(sources, frozenset(audience.sources_of_post(post))):
                    yield Exposure(run, post, gap[1].description)


def _published_posts(run: Run) -> Iterator[tuple[list[int], frozenset[audience.Source]]]:
    """For each node that posted on this site under the audience check: its posts' ids, and the sources it had."""
    definition = read_definition(run.definition)
    rows = {row.name: row for row in run.nodes.all()}
    for node in definition.nodes:
        operation = static_parameters(node) if node.type in _POSTING_TYPES and node.name in rows else None
        if not isinstance(operation, PublishOperation):
            continue
        if operation.deliver_to == "site" and not operation.allow_wider_audience:
            post_ids = [item["json"]["post"]["id"] for item in read_items(rows[node.name]) if "post" in item["json"]]
            earlier = (rows[name] for name in definition.ancestors(node.name) if name in rows)
            yield post_ids, frozenset((kind, key) for row in earlier for kind, key in row.sources)
