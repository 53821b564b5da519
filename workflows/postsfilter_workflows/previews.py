"""What the editor shows while a node is being set up: a list's matches, and a schedule's next runs."""

from itertools import islice
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.utils import timezone

from postsfilter.description import describe
from postsfilter.guardian import Guardian
from postsfilter.language import all_of
from postsfilter.query import PostsFilter
from postsfilter.serializer import format_time, serialize_posts
from postsfilter_workflows import audience
from postsfilter_workflows.checking import expressions_of, fixed_part
from postsfilter_workflows.definition import Node
from postsfilter_workflows.nodes.gathering import size_of
from postsfilter_workflows.nodes.post_list import Selecting
from postsfilter_workflows.nodes.triggers import Schedule

_SAMPLE_POSTS, _SHOWN_POSTS, _SHOWN_RUNS = 20, 3, 5


def preview(node: Node, zone: ZoneInfo) -> dict[str, Any]:
    operation = fixed_part(node)
    if isinstance(operation, Schedule) and bool(operation.cron) != bool(operation.interval):
        return {"next_runs": list(map(format_time, islice(operation.times_after(timezone.now(), zone), _SHOWN_RUNS)))}
    if not isinstance(operation, Selecting):
        return {}
    # What an expression will give is unknown, so its parameter is left out, and the editor says so.
    dynamic = list(expressions_of(node))
    fixed = node.model_copy(
        update={"parameters": {name: value for name, value in node.parameters.items() if name not in dynamic}}
    )
    return {"list": _of_list(cast(Selecting, fixed_part(fixed)), zone) | {"left_out": dynamic}}


def _of_list(operation: Selecting, zone: ZoneInfo) -> dict[str, Any]:
    guardian, query = Guardian.for_username(operation.actor_username).snapshot(), all_of(operation.queries().values())
    every = PostsFilter(query, guardian, timezone=zone)
    matches = every.count()
    given = PostsFilter(query, guardian, timezone=zone, limit=operation.max_results, offset=operation.offset)
    count, rows, shape = given.count(), given.page(_SAMPLE_POSTS).posts, operation.shape()
    by_id, posts = {row.pk: row for row in rows}, serialize_posts(rows, guardian, **shape.options)
    sizes = [size_of(shape.make(post, by_id[post["id"]])) for post in posts]
    tags = guardian.tags().filter(readers__isnull=False, topictag__topic_id__in=given.search().values("topic_id"))
    sources = (
        audience.sources_of_posts(given.search()) | given.resolution.used | {("tag", tag.pk) for tag in tags.distinct()}
    )
    return {
        "query": str(query),
        "description": describe(every),
        "matches": matches,
        "count": count,
        "posts": [
            {name: post[name] for name in ("id", "topic_title", "username", "excerpt")} for post in posts[:_SHOWN_POSTS]
        ],
        "estimated_bytes": count * sum(sizes) // max(len(sizes), 1),
        "cap_bytes": operation.cap_bytes,
        "restricted": [restriction.what for restriction in audience.restrictions(sources - {audience.FORUM})],
    }
