"""Imports and exports solutions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Q

from postsfilter.models import Event, Post
from postsfilter.plugins import Id, Summary, Tables, batched, record, sync_rows
from postsfilter_solved.models import Solution, WithdrawnSolution

DISCOURSE_COLUMNS = {
    "discourse_solved_solved_topics": ("answer_post_id",),
    "discourse_solved_topic_answers": ("answer_post_id",),
    "topic_custom_fields": ("name", "value"),
}
# Naming the topic's flag makes the sync read the topic's posts whenever it changes.
DISCOURSE_API_COLUMNS = {"posts": ("id", "accepted_answer"), "topics": ("has_accepted_answer",)}
STACKEXCHANGE_COLUMNS = {"posts": ("AcceptedAnswerId",)}
DEMO_COLUMNS = {"threads": ("helpful_post",)}

SOLVED, UNSOLVED = "topic.solved", "topic.unsolved"

_CUSTOM_FIELD = "accepted_answer_post_id"


@dataclass(frozen=True)
class SolutionRecord:
    post: Id
    local: bool = False
    deleted: bool = False


@dataclass(frozen=True)
class WithdrawnSolutionRecord:
    post: Id


def load(records: Iterator[SolutionRecord], summary: Summary) -> None:
    _store(records, Q(), summary)


def apply(records: Iterator[SolutionRecord], summary: Summary) -> None:
    # Deletions come first, so that a solution that is both deleted and given stays, in whatever batch it falls.
    by_post = {solution.post: solution for solution in sorted(records, key=lambda solution: not solution.deleted)}
    for batch in batched(by_post.values()):
        deleted_ids = [solution.post for solution in batch if solution.deleted]
        unknown = len(deleted_ids) - Solution.objects.filter(post_id__in=deleted_ids, imported=True).count()
        summary.note("deletions of unknown solutions, ignored", unknown)
        _store(batch, Q(post_id__in=[solution.post for solution in batch]), summary)


def _store(records: Iterable[SolutionRecord], among: Q, summary: Summary) -> None:
    """Make the imported solutions `among` these agree with the records, apart from those withdrawn here."""
    scope = Solution.objects.filter(among)
    local_post_ids = set(scope.filter(imported=False).values_list("post_id", flat=True))
    imported_by_post = {}
    for batch in batched(solution for solution in records if not solution.deleted):
        present = set(Post.objects.filter(pk__in=[solution.post for solution in batch]).values_list("id", flat=True))
        for solution in batch:
            if solution.post not in present:
                summary.note("solutions that name an absent post, left out")
            elif solution.post not in local_post_ids:
                imported_by_post[solution.post] = not solution.local
    for withdrawn in WithdrawnSolution.objects.filter(among):
        if imported_by_post.pop(withdrawn.post_id, None) is None:
            withdrawn.delete()
    added, removed = sync_rows(scope.filter(imported=True), ["post_id", "imported"], imported_by_post.items(), summary)
    added_ids, removed_ids = ({post_id for post_id, _ in rows} for rows in (added, removed))
    record(build_events(UNSOLVED, removed_ids - added_ids))
    record(build_events(SOLVED, added_ids - removed_ids))


def build_events(event_type: str, post_ids: set[int]) -> Iterator[Event]:
    before, after = {"accepted_answer": event_type == UNSOLVED}, {"accepted_answer": event_type == SOLVED}
    for batch in batched(sorted(post_ids)):
        for post_id, topic_id in Post.objects.filter(pk__in=batch).order_by("id").values_list("id", "topic_id"):
            yield Event(type=event_type, topic_id=topic_id, post_id=post_id, before=before, after=after)


def dump() -> Iterator[SolutionRecord]:
    for post_id, imported in Solution.objects.order_by("post_id").values_list("post_id", "imported"):
        yield SolutionRecord(post_id, local=not imported)


def load_withdrawn(records: Iterator[WithdrawnSolutionRecord], _: Summary) -> None:
    for batch in batched(records):
        posts = Post.objects.filter(pk__in=[withdrawn.post for withdrawn in batch], solution=None)
        WithdrawnSolution.objects.bulk_create((WithdrawnSolution(post=post) for post in posts), ignore_conflicts=True)


def dump_withdrawn() -> Iterator[WithdrawnSolutionRecord]:
    return map(WithdrawnSolutionRecord, WithdrawnSolution.objects.order_by("post_id").values_list("post_id", flat=True))


def from_discourse(tables: Tables) -> Iterator[SolutionRecord]:
    old_table, new_table, custom_fields = DISCOURSE_COLUMNS
    # Before March 2025, a solution was a custom field. If either table exists, any such fields are stale.
    if old_table not in tables and new_table not in tables:
        rows = (row for row in tables.rows(custom_fields) if (row.text("name") or "").strip().lower() == _CUSTOM_FIELD)
        return (SolutionRecord(row.id("value")) for row in rows if (row.text("value") or "").isdecimal())
    # Once the newer table is filled, the older one's column is no longer kept up to date.
    return _read_column(tables, new_table if any(tables.rows(new_table)) else old_table, "answer_post_id")


def from_discourse_api(tables: Tables) -> Iterator[SolutionRecord]:
    """A forum whose plugin is off sends no flag, and its solutions stay, as they do in a backup."""
    flags = {row.id(): row.flag("accepted_answer") for row in tables.rows("posts")}
    for post_ids in batched(flags):
        stored = set(Solution.objects.filter(post_id__in=post_ids).values_list("post_id", flat=True))
        stored |= set(WithdrawnSolution.objects.filter(post_id__in=post_ids).values_list("post_id", flat=True))
        changed = (pk for pk in post_ids if flags[pk] not in (None, pk in stored))
        yield from (SolutionRecord(pk, deleted=not flags[pk]) for pk in changed)


def from_stackexchange(tables: Tables) -> Iterator[SolutionRecord]:
    return _read_column(tables, "posts", "AcceptedAnswerId")


def from_demo(tables: Tables) -> Iterator[SolutionRecord]:
    return _read_column(tables, "threads", "helpful_post")


def _read_column(tables: Tables, table: str, column: str) -> Iterator[SolutionRecord]:
    return (SolutionRecord(row.id(column)) for row in tables.rows(table) if row.text(column))
