"""Post: list. Its controls and its query are ANDed as trees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, Literal

from postsfilter.filters.states import STATUSES
from postsfilter.language import Query, all_of, parse, term
from postsfilter.models import Post
from postsfilter.orders import ORDERS
from postsfilter.query import PostsFilter
from postsfilter.serializer import format_time, serialize_posts
from postsfilter.time_limit import time_limit
from postsfilter_workflows import audience
from postsfilter_workflows.context import Context
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.items import encode
from postsfilter_workflows.nodes.base import Id, Json, Names, parameter
from postsfilter_workflows.nodes.reading import Reading, remember_posts, remember_searched_text

MAX_CAP_MB = 50
_BATCH_SIZE = 100
# What an item takes besides its post, with the fields that say it was cut.
_ITEM_OVERHEAD_BYTES = 130

_TERM_PARAMETERS = (
    *("created_after", "created_before", "topic_created_after", "topic_created_before", "categories"),
    *("exclude_categories", "tags", "exclude_tags", "topics", "usernames", "groups", "status"),
    *("keywords", "topic_keywords", "order"),
)


@dataclass(frozen=True)
class Shape:
    """How a serialized post becomes an item's json."""

    make: Callable[[Json, Post], Json]
    options: dict[str, bool]


def _date(description: str) -> Any:
    return parameter("", description, widget="date", group="Date range")


def _scope(description: str, widget: str) -> Any:
    return parameter([], description, widget=widget, group="Scope")


def _alternatives(keywords: str) -> list[str]:
    """As in the language, a comma means any of."""
    return [piece for piece in keywords.split(",") if piece.strip()] or [keywords]


class Selecting(Reading):
    """The controls that Post: list and Topic: list share."""

    runs_for_each: ClassVar[str] = "distinct"

    created_after: str = _date("Posted at or after this, such as 7 days ago or 2026-05-03.")
    created_before: str = _date("Posted before this. In a scheduled run, @now is the scheduled time.")
    topic_created_after: str = _date("The topic was started at or after this.")
    topic_created_before: str = _date("The topic was started before this.")
    categories: Names = _scope("In any of these categories.", "category")
    exclude_categories: Names = _scope("In none of these, nor below them.", "category")
    include_subcategories: bool = parameter(True, "Whether `categories` takes in those below.", group="Scope")
    tags: Names = _scope("With any of these tags.", "tag")
    exclude_tags: Names = _scope("With none of these tags.", "tag")
    topics: Names = _scope("In any of these topics, by id.", "topic")
    usernames: Names = _scope("By any of these members.", "member")
    groups: Names = _scope("By members of any of these groups.", "group")
    status: Names = parameter([], f"Any of {', '.join(STATUSES)}.", widget="status", group="Status")
    keywords: Names = parameter([], "The post holds any of these words or phrases.", group="Text search")
    topic_keywords: Names = parameter([], "Some post of the topic does.", group="Text search")
    order: str = parameter(
        "", f"One of {', '.join(ORDERS)}. It wins over the query's.", widget="order", group="Ordering"
    )
    max_results: Id = parameter(200, "At most this many.", group="Limits", ge=1)
    offset: Id = parameter(0, "Skip this many first.", group="Limits")
    memory_cap_mb: float = parameter(
        MAX_CAP_MB, f"Stop at this size. Above {MAX_CAP_MB}, it is {MAX_CAP_MB}.", group="Limits", gt=0
    )
    query: str = parameter("", "A query, ANDed with the other parameters.", widget="query", group="Advanced")

    def queries(self) -> dict[str, Query]:
        queries = {"query": parse(self.query or "")}
        for name in _TERM_PARAMETERS:
            given = getattr(self, name)
            values = [given] if isinstance(given, str) else given or []
            if name.endswith("keywords"):
                values = [piece for value in values for piece in _alternatives(value)]
            if given:
                queries[name] = term(name, *values, exact=name == "categories" and self.include_subcategories is False)
        return queries

    def select(self, context: Context, shape: Shape) -> Iterator[Json]:
        queries = self.queries()
        for name in _TERM_PARAMETERS:
            if (
                name not in queries
                and not name.startswith("exclude_")
                and "{{" in str(context.node.parameters.get(name))
            ):
                raise NodeError(f"{name}: its expression gave nothing. Without it, the list would be wider than meant.")
        whole = all_of(queries.values())
        with time_limit(context.seconds_left):
            # The query's own limit is applied here too, so that its cut is reported like any other.
            asked = self.search(context, whole)
            most = min(self.max_results, asked.limit or self.max_results)
            unlimited = Query(whole.root, tuple(each for each in whole.directives if each.key != "max_results"))
            found = PostsFilter(
                unlimited, asked.guardian, offset=self.offset, now=context.now, timezone=context.timezone
            )
            # Where the node lists for several items, they share the cap.
            cap = int(min(self.memory_cap_mb, MAX_CAP_MB) * 2**20)
            results, reason = _collect(context, found, shape, most, cap)
            context.summary |= _summary(context, found, len(results), reason) | {"query": str(whole)}
        cut: Json = {}
        if reason:
            limit = f"the memory cap of {cap:,} bytes" if reason == "memory_cap" else f"max_results, {most:,}"
            context.warn(f"The list was cut at {limit}: it has {len(results):,} of more that match ({reason}).")
            cut = {
                "truncated": True,
                "truncation_reason": reason,
                "memory_cap_bytes": cap,
                "posts_returned": len(results),
            }
        results.reverse()
        while results:
            yield results.pop() | cut


def _collect(context: Context, found: PostsFilter, shape: Shape, most: int, cap: int) -> tuple[list[Json], str | None]:
    results: list[Json] = []
    reason, topic_ids = None, set()
    for page in found.pages(min(_BATCH_SIZE, most + 1)):
        context.check_time()
        by_id, given = {post.pk: post for post in page}, []
        for post in serialize_posts(page, found.guardian, **shape.options):
            result = shape.make(post, by_id[post["id"]])
            size = context.summary.get("bytes", 0) + len(encode(result)) + _ITEM_OVERHEAD_BYTES
            if reason := "max_results" if len(results) == most else "memory_cap" if size > cap else None:
                break
            context.summary["bytes"] = size
            results.append(result)
            given.append(by_id[post["id"]])
        remember_posts(context, given, found.guardian)
        topic_ids |= {post.topic_id for post in given}
        if reason:
            break
    remember_searched_text(context, found, topic_ids)
    return results, reason


def _summary(context: Context, found: PostsFilter, returned: int, reason: str | None) -> Json:
    matched: int | None = returned
    if reason:
        # A total must not count posts for a narrower audience than those that were given.
        beyond = audience.sources_of_posts(found.search()) - context.sources
        matched = None if audience.restrictions(beyond) else found.count()
    as_of = found.guardian.access.forum.as_of
    is_stale = as_of is not None and as_of < context.now - timedelta(days=1)
    return {"returned": returned, "matched": matched, "data_ends": format_time(as_of) if as_of and is_stale else None}


class ListPosts(Selecting):
    """One item for each post, `{"post": {…}}`. Where a limit cuts the list, the log has a warning, and each item
    also has `truncated`, `truncation_reason`, `memory_cap_bytes` and `posts_returned`.
    """

    post_type: Literal["regular", "first", "reply", "all"] = parameter(
        "regular", "All but `all` leave whispers out.", group="Post type"
    )
    include_raw: bool = parameter(True, "Include the Markdown.", group="Limits")
    include_cooked: bool = parameter(False, "Include the HTML.", group="Limits")

    def queries(self) -> dict[str, Query]:
        types = {"all": [], "first": ["regular", "first"], "reply": ["regular", "reply"]}.get(
            self.post_type, ["regular"]
        )
        return super().queries() | {"post_type": all_of(term("post_type", each) for each in types)}

    def run(self, context: Context) -> Iterator[Json]:
        options = {"include_raw": self.include_raw, "include_cooked": self.include_cooked}
        return self.select(context, Shape(lambda post, _: {"post": post}, options))
