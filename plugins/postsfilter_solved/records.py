"""Solutions in the archive and in other sources."""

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
    made_here = set(Solution.objects.filter(imported=False).values_list("post_id", flat=True))
    wanted = {}
    for batch in batched(records):
        present = set(Post.objects.filter(pk__in=[record.post for record in batch]).values_list("id", flat=True))
        for record in batch:
            if record.post not in present:
                summary.note("solutions that name an absent post, left out")
            elif record.post not in made_here:
                wanted[record.post] = not record.local
    sync_rows(Solution.objects.filter(imported=True), ["post_id", "imported"], wanted.items(), summary)


def dump() -> Iterator[SolutionRecord]:
    for post_id, imported in Solution.objects.order_by("post_id").values_list("post_id", "imported"):
        yield SolutionRecord(post_id, local=not imported)


def from_discourse(tables: Tables) -> Iterator[SolutionRecord]:
    old, new, custom_fields = DISCOURSE_COLUMNS
    # Before March 2025, a solution was a custom field. Where there is a table, what is left of those is stale.
    if old not in tables and new not in tables:
        rows = (row for row in tables.rows(custom_fields) if (row.text("name") or "").strip().lower() == _CUSTOM_FIELD)
        return (SolutionRecord(row.id("value")) for row in rows if (row.text("value") or "").isdecimal())
    # Once the newer table is filled, the older one's column is no longer kept up to date.
    return _named_in(tables, new if any(tables.rows(new)) else old, "answer_post_id")


def from_stackexchange(tables: Tables) -> Iterator[SolutionRecord]:
    return _named_in(tables, "posts", "AcceptedAnswerId")


def from_demo(tables: Tables) -> Iterator[SolutionRecord]:
    return _named_in(tables, "threads", "helpful_post")


def _named_in(tables: Tables, table: str, column: str) -> Iterator[SolutionRecord]:
    return (SolutionRecord(row.id(column)) for row in tables.rows(table) if row.text(column))
