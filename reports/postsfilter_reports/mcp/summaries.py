"""A summary as an assistant gets it, and what that summary has read."""

from typing import Any, Literal

from postsfilter.errors import InvalidInput
from postsfilter.query import PostsFilter
from postsfilter_workflows.runtime import audience

MAX_GROUPS = 200

Grouping = Literal["day", "week", "month", "quarter", "year", "category", "tag", "author"]


def compact(summary: dict[str, Any]) -> dict[str, Any]:
    """Make the groups a table, and leave out their queries, which would take most of the tokens."""
    if len(summary["groups"]) > MAX_GROUPS:
        raise InvalidInput(f"That is more than {MAX_GROUPS} groups. Group by a longer interval, or narrow the dates.")
    result = {name: summary[name] for name in ("query", "start", "end", "totals", "queries")}
    if summary["groups"]:
        columns = ["name", *summary["totals"]]
        result["groups"] = [columns, *([group[name] for name in columns] for group in summary["groups"])]
    if summary.get("previous"):
        result["previous"] = compact(summary["previous"])
    return result | {name: summary[name] for name in ("groups_omitted", "rising") if summary.get(name)}


def sources_of_summary(posts_filter: PostsFilter, replied_by: str, summary: dict[str, Any]) -> set[audience.Source]:
    """Who is new depends on every post that the actor may see, so all of those count as read."""
    guardian = posts_filter.guardian
    tags = [
        *(summary["groups"] if summary["group_by"] == "tag" else ()),
        *(summary["rising"]["tags"] if summary["rising"] else ()),
    ]
    sources: set[audience.Source] = {("tag", tag["id"]) for tag in tags}
    for query in (*summary["queries"].values(), replied_by):
        sources |= PostsFilter(query, guardian).resolution.dependencies
    if audience.get_restrictions(audience.readable_sources(guardian)):
        sources |= audience.sources_of_posts(PostsFilter("", guardian).search())
    return sources
