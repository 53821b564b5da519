"""Imports and exports solutions."""

from collections.abc import Iterator
from dataclasses import dataclass

from postsfilter.models import Post
from postsfilter.plugins import Id, Summary, Tables, batched, sync_rows
from postsfilter_solved.models import Solution

DISCOURSE_COLUMNS = {
    "discourse_solved_solved_topics": ("answer_post_id",),
    "discourse_solved_topic_answers": ("answer_post_id",),
    "topic_custom_fields": ("name", "value"),
}
STACKEXCHANGE_COLUMNS = {"posts": ("AcceptedAnswerId",)}
DEMO_COLUMNS = {"threads": ("helpful_post",)}

_CUSTOM_FIELD = "accepted_answer_post_id"


@dataclass(frozen=True)
class SolutionRecord:
    post: Id
    local: bool = False


def load(records: Iterator[SolutionRecord], summary: Summary) -> None:
    local_post_ids = set(Solution.objects.filter(imported=False).values_list("post_id", flat=True))
    imported_by_post = {}
    for batch in batched(records):
        present = set(Post.objects.filter(pk__in=[record.post for record in batch]).values_list("id", flat=True))
        for record in batch:
            if record.post not in present:
                summary.note("solutions that name an absent post, left out")
            elif record.post not in local_post_ids:
                imported_by_post[record.post] = not record.local
    sync_rows(Solution.objects.filter(imported=True), ["post_id", "imported"], imported_by_post.items(), summary)


def dump() -> Iterator[SolutionRecord]:
    for post_id, imported in Solution.objects.order_by("post_id").values_list("post_id", "imported"):
        yield SolutionRecord(post_id, local=not imported)


def from_discourse(tables: Tables) -> Iterator[SolutionRecord]:
    old_table, new_table, custom_fields = DISCOURSE_COLUMNS
    # Before March 2025, a solution was a custom field. If either table exists, any such fields are stale.
    if old_table not in tables and new_table not in tables:
        rows = (row for row in tables.rows(custom_fields) if (row.text("name") or "").strip().lower() == _CUSTOM_FIELD)
        return (SolutionRecord(row.id("value")) for row in rows if (row.text("value") or "").isdecimal())
    # Once the newer table is filled, the older one's column is no longer kept up to date.
    return _read_column(tables, new_table if any(tables.rows(new_table)) else old_table, "answer_post_id")


def from_stackexchange(tables: Tables) -> Iterator[SolutionRecord]:
    return _read_column(tables, "posts", "AcceptedAnswerId")


def from_demo(tables: Tables) -> Iterator[SolutionRecord]:
    return _read_column(tables, "threads", "helpful_post")


def _read_column(tables: Tables, table: str, column: str) -> Iterator[SolutionRecord]:
    return (SolutionRecord(row.id(column)) for row in tables.rows(table) if row.text(column))
