"""Imports and exports assignments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Q

from postsfilter.models import Event, Group, Member, Topic
from postsfilter.plugins import Id, Summary, Tables, batched, fold, record, sync_rows
from postsfilter_assign.models import Assignment, WithdrawnAssignment

DISCOURSE_COLUMNS = {
    "assignments": ("topic_id", "target_type", "active", "assigned_to_id", "assigned_to_type"),
    "topic_custom_fields": ("topic_id", "name", "value"),
}
DISCOURSE_API_COLUMNS = {"topics": ("id", "assigned_to_user.username", "assigned_to_group.name")}
DEMO_COLUMNS = {"threads": ("topic", "responder")}

ASSIGNED, UNASSIGNED = "topic.assigned", "topic.unassigned"

_COLUMNS = ("topic_id", "member_id", "group_id")
Row = tuple[int, int | None, int | None]


@dataclass(frozen=True)
class AssignmentRecord:
    topic: Id
    member: Id | None = None
    group: Id | None = None
    local: bool = False
    # A deletion that names no member or group is of all the topic's assignments.
    deleted: bool = False

    def __post_init__(self) -> None:
        is_whole_topic = self.deleted and self.member is None and self.group is None
        if (self.member is None) == (self.group is None) and not is_whole_topic:
            raise ValueError("it needs either a member or a group")

    @property
    def row(self) -> Row:
        return self.topic, self.member, self.group


@dataclass(frozen=True)
class WithdrawnAssignmentRecord:
    topic: Id
    member: Id | None = None
    group: Id | None = None


def load(records: Iterator[AssignmentRecord], summary: Summary) -> None:
    _store(records, Q(), summary)


def apply(records: Iterator[AssignmentRecord], summary: Summary) -> None:
    by_topic = defaultdict(list)
    for assignment in records:
        by_topic[assignment.topic].append(assignment)
    for topic_ids in batched(by_topic):
        among = Q(topic_id__in=topic_ids)
        given = [assignment for topic_id in topic_ids for assignment in by_topic[topic_id]]
        deletions = {assignment.row for assignment in given if assignment.deleted}
        deletions_by_row = {row: deletions & {row, (row[0], None, None)} for row in _sources_rows(among)}
        summary.note("deletions of unknown assignments, ignored", len(deletions.difference(*deletions_by_row.values())))
        kept = [AssignmentRecord(*row) for row, matches in deletions_by_row.items() if not matches]
        _store(kept + given, among, summary)


def _sources_rows(among: Q) -> list[Row]:
    """The assignments that the source had at the last import."""
    imported = Assignment.objects.filter(among, imported=True).values_list(*_COLUMNS)
    return [*imported, *WithdrawnAssignment.objects.filter(among).values_list(*_COLUMNS)]


def _store(records: Iterable[AssignmentRecord], among: Q, summary: Summary) -> None:
    """Make the imported assignments `among` these agree with the records, apart from those withdrawn here."""
    scope = Assignment.objects.filter(among)
    local_rows = set(scope.filter(imported=False).values_list(*_COLUMNS))
    imported_by_row = {}
    for batch in batched(assignment for assignment in records if not assignment.deleted):
        topics, members, groups = (
            set(model._default_manager.filter(pk__in=ids).values_list("pk", flat=True))
            for model, ids in zip((Topic, Member, Group), zip(*(each.row for each in batch), strict=True), strict=True)
        )
        for assignment in batch:
            if assignment.topic not in topics or not (assignment.member in members or assignment.group in groups):
                summary.note("assignments of an absent topic, member or group, left out")
            elif assignment.row not in local_rows:
                imported_by_row[assignment.row] = not assignment.local
    for withdrawn in WithdrawnAssignment.objects.filter(among):
        if imported_by_row.pop((withdrawn.topic_id, withdrawn.member_id, withdrawn.group_id), None) is None:
            withdrawn.delete()
    wanted = ((*row, imported) for row, imported in imported_by_row.items())
    changes = sync_rows(scope.filter(imported=True), [*_COLUMNS, "imported"], wanted, summary)
    added, removed = (dict.fromkeys(values[:-1] for values in rows) for rows in changes)
    record(build_event(UNASSIGNED, row) for row in removed if row not in added)
    record(build_event(ASSIGNED, row) for row in added if row not in removed)


def build_event(event_type: str, row: Row) -> Event:
    topic_id, member_id, group_id = row
    assignee = {"member_id": member_id, "group_id": group_id}
    nobody = dict.fromkeys(assignee)
    before, after = (nobody, assignee) if event_type == ASSIGNED else (assignee, nobody)
    return Event(type=event_type, topic_id=topic_id, before=before, after=after)


def dump() -> Iterator[AssignmentRecord]:
    for row in Assignment.objects.order_by("topic_id", "id"):
        yield AssignmentRecord(row.topic_id, row.member_id, row.group_id, local=not row.imported)


def load_withdrawn(records: Iterator[WithdrawnAssignmentRecord], _: Summary) -> None:
    for each in records:
        model, field, pk = (
            (Group, "group_id", each.group) if each.member is None else (Member, "member_id", each.member)
        )
        if pk is not None and model._default_manager.filter(pk=pk).exists() and Topic.objects.filter(pk=each.topic):
            WithdrawnAssignment.objects.get_or_create(topic_id=each.topic, defaults={}, **{field: pk})


def dump_withdrawn() -> Iterator[WithdrawnAssignmentRecord]:
    for row in WithdrawnAssignment.objects.order_by("topic_id", "id").values_list(*_COLUMNS):
        yield WithdrawnAssignmentRecord(*row)


def from_discourse(tables: Tables) -> Iterator[AssignmentRecord]:
    # Before July 2021, an assignment was a custom field. If the table exists, any such fields are stale.
    if "assignments" not in tables:
        for row in tables.rows("topic_custom_fields"):
            if (row.text("name") or "").strip().lower() == "assigned_to_id" and (row.text("value") or "").isdecimal():
                yield AssignmentRecord(row.id("topic_id"), member=row.id("value"))
    for row in tables.rows("assignments"):
        # Older versions lack these columns, and assign only topics, only to users.
        if row.flag("active") is False or (row.text("target_type") or "Topic").strip().lower() != "topic":
            continue
        if (row.text("assigned_to_type") or "").strip().lower() == "group":
            yield AssignmentRecord(row.id("topic_id"), group=row.id("assigned_to_id"))
        else:
            yield AssignmentRecord(row.id("topic_id"), member=row.id("assigned_to_id"))


def from_discourse_api(tables: Tables) -> Iterator[AssignmentRecord]:
    """A topic's own answer names its assignee without an id."""
    rows = list(tables.rows("topics"))
    stored = _sources_rows(Q(topic_id__in=[row.id() for row in rows]))
    yield from (AssignmentRecord(pk, deleted=True) for pk in {topic_id for topic_id, _, _ in stored})
    members, groups = (model._default_manager.filter(imported=True, deleted=False) for model in (Member, Group))
    for row in rows:
        if username := row.text("assigned_to_user.username"):
            yield from (AssignmentRecord(row.id(), member=each.pk) for each in members.filter(key=fold(username)))
        elif name := row.text("assigned_to_group.name"):
            yield from (AssignmentRecord(row.id(), group=each.pk) for each in groups.filter(key=fold(name)))


def from_demo(tables: Tables) -> Iterator[AssignmentRecord]:
    for row in tables.rows("threads"):
        if row.text("responder"):
            yield AssignmentRecord(row.id("topic"), member=row.id("responder"))
