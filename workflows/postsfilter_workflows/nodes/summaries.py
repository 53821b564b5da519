"""The Summarize node, which gives the figures of a query's posts."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Literal

from postsfilter.db import time_limit
from postsfilter.language import Query, all_of, parse, term
from postsfilter.query import PostsFilter
from postsfilter.results import FIGURE_LABELS, MAX_GROUPS, format_change, format_figure, summarize
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Review, parameter
from postsfilter_workflows.nodes.reading import PublicReadOperation, stale_mirror_end
from postsfilter_workflows.runtime import audience

_DATES = ("created_after", "created_before")
_RISING_KINDS = {"tags": "tag", "topics": "topic", "words": "word"}


class Summarize(PublicReadOperation):
    """`totals` is one item with [every figure](figures.md), and with `previous` where periods are compared. With
    `group_by`, it is one item for each group, with its `name`. `figures` is an item for each main figure, with
    `figure`, `value`, `previous` and `change` as people read them. `rising` is an item for each tag, topic or word that
    rose most, with `kind`, `name`, `posts` and `previous_posts`.
    """

    runs_for_each = "input"
    query_parameters = ("query", "replied_by")

    give: Literal["totals", "figures", "rising"] = parameter("totals", "What its items are.", widget="fixed")
    query: str = parameter("", "The posts to sum up.", widget="query")
    group_by: Literal["nothing", "day", "week", "month", "quarter", "year", "category", "tag", "author"] = parameter(
        "nothing", "For `totals`: what each item stands for.", widget="fixed"
    )
    compare: bool = parameter(False, "Compare with the period before. `rising` always does.", widget="fixed")
    replied_by: str = parameter("", "Only replies that match this count as answers.", widget="query")
    created_after: str = parameter(
        "", "Posted at or after this, such as last month.", widget="date", group="Date range"
    )
    created_before: str = parameter("", "Posted before this, such as this month.", widget="date", group="Date range")
    max_groups: int = parameter(
        50, "At most this many categories, tags or authors.", group="Limits", ge=1, le=MAX_GROUPS
    )

    def queries(self) -> dict[str, Query]:
        dates = {name: term(name, value) for name in _DATES if (value := getattr(self, name))}
        return dates | {"query": parse(self.query or ""), "replied_by": parse(self.replied_by or "")}

    def _posts_query(self) -> Query:
        return all_of(query for name, query in self.queries().items() if name != "replied_by")

    def predict_query(self) -> Query:
        return Query()

    def review(self, review: Review) -> None:
        super().review(review)
        if self.group_by != "nothing" and self.give != "totals":
            review.error("group_by", "Only totals can be grouped.")

    def run(self, context: Context) -> Iterator[Json]:
        for name in self._computed.intersection(_DATES) - self.queries().keys():
            raise NodeError(f"{name}: its expression gave nothing. Without it, the figures would be wider than meant.")
        with time_limit(context.seconds_left):
            posts_filter = self.search(context, self._posts_query())
            result = summarize(
                posts_filter,
                group_by=None if self.group_by == "nothing" else self.group_by,
                compare="previous" if self.compare or self.give == "rising" else None,
                replied_by=self.search(context, parse(self.replied_by)).query,
                max_groups=self.max_groups,
                rising=self.give == "rising",
            )
        self._record_sources(context, posts_filter)
        if result["groups_omitted"]:
            context.warn(
                f"Only the largest groups are given. Beyond max_groups there are {result['groups_omitted']:,}."
            )
        if data_end := stale_mirror_end(context, posts_filter.guardian):
            context.warn(f"The forum's data ends on {data_end[:10]}, so later posts are missing here.")
        context.summary |= {name: result[name] for name in ("query", "start", "end", "totals")}
        yield from self._items(result)

    def _record_sources(self, context: Context, posts_filter: PostsFilter) -> None:
        """Any post that the actor sees can count, as an answer or as an author's earlier post."""
        guardian = posts_filter.guardian
        context.record_sources(audience.readable_sources(guardian))
        if self.group_by == "tag" or self.give == "rising":
            restricted = guardian.readable_tags().filter(readers__isnull=False)
            context.record_sources(("tag", tag_id) for tag_id in restricted.values_list("id", flat=True))

    def _items(self, result: Json) -> Iterator[Json]:
        totals, earlier = result["totals"], result["previous"] or {}
        if self.give == "rising":
            for plural, kind in _RISING_KINDS.items():
                names = ("name", "posts", "previous_posts")
                yield from (
                    {"kind": kind} | {name: entry[name] for name in names} for entry in result["rising"][plural]
                )
        elif self.give == "figures":
            for name, label in FIGURE_LABELS.items():
                value, previous = totals[name], earlier.get("totals", {}).get(name)
                shown = {
                    "figure": label,
                    "value": format_figure(name, value),
                    "previous": format_figure(name, previous),
                }
                yield shown | {"change": format_change(name, value, previous)}
        elif self.group_by == "nothing":
            yield {"start": result["start"], "end": result["end"], **totals, "previous": earlier.get("totals")}
        else:
            for group, previous in zip(result["groups"], chain(earlier.get("groups", []), repeat(None)), strict=False):
                yield _without_query(group) | {"previous": previous and _without_query(previous)}


def _without_query(group: Json) -> Json:
    return {name: value for name, value in group.items() if name != "query"}


NODE_TYPES = [NodeType("action:summarize", "Summarize", "Gives the figures of a query's posts.", Summarize)]
