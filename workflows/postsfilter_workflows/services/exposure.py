"""Posts that passed the audience check when they were made, and would fail it now."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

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
_MAY_POST = ("action:post", "action:create_post", "action:topic")


@dataclass(frozen=True)
class Exposure:
    run: Run
    post: Post
    # What the run used, and not every reader of the post may read.
    what: str


def exposures(guardian: Guardian, run_id: int | None = None) -> Iterator[Exposure]:
    too_narrow = cache(audience.audience_gap)
    # Replies to single posts can be so many that they would crowd out the reports.
    writing = Run.objects.filter(pk__in=Effect.objects.values("run")).exclude(cause=Run.Cause.POST)
    for run in writing.order_by("-id")[:_RUNS_CHECKED] if run_id is None else writing.filter(pk=run_id):
        for post_ids, sources in _posted(run):
            for post in guardian.posts().filter(in_ids("id", post_ids)).select_related("topic").defer(*Post.BODIES):
                if found := too_narrow(sources, frozenset(audience.sources_of_post(post))):
                    yield Exposure(run, post, found[1].what)


def _posted(run: Run) -> Iterator[tuple[list[int], frozenset[audience.Source]]]:
    """For each node that posted on this site under the check: its posts, and what came before it."""
    definition, rows = read_definition(run.definition), {row.name: row for row in run.nodes.all()}
    for node in definition.nodes:
        operation = static_parameters(node) if node.type in _MAY_POST and node.name in rows else None
        if (
            isinstance(operation, PublishOperation)
            and operation.deliver_to == "site"
            and not operation.allow_wider_audience
        ):
            earlier = (rows[name] for name in definition.ancestors(node.name) if name in rows)
            yield (
                [item["json"]["post"]["id"] for item in read_items(rows[node.name]) if "post" in item["json"]],
                frozenset((kind, key) for row in earlier for kind, key in row.sources),
            )
