"""Imports and exports assignments."""

from collections.abc import Iterator
from dataclasses import dataclass

from postsfilter.models import Group, Member, Topic
from postsfilter.plugins import Id, Summary, Tables, sync_rows
from postsfilter_assign.models import Assignment

DISCOURSE_COLUMNS = {
    "assignments": ("topic_id", "target_type", "active", "assigned_to_id", "assigned_to_type"),
    "topic_custom_fields": ("topic_id", "name", "value"),
}
DEMO_COLUMNS = {"threads": ("topic", "responder")}

_COLUMNS = ("topic_id", "member_id", "group_id")


@dataclass(frozen=True)
class AssignmentRecord:
    topic: Id
    member: Id | None = None
    group: Id | None = None
    local: bool = False

    def __post_init__(self) -> None:
        if (self.member is None) == (self.group is None):
            raise ValueError("it needs either a member or a group")


def load(records: Iterator[AssignmentRecord], summary: Summary) -> None:
    topics, members, groups = (set(model.objects.values_list("id", flat=True)) for model in (Topic, Member, Group))
    local_rows = set(Assignment.objects.filter(imported=False).values_list(*_COLUMNS))
    rows = []
    for record in records:
        row = (record.topic, record.member, record.group)
        if record.topic not in topics or not (record.member in members or record.group in groups):
            summary.note("assignments of an absent topic, member or group, left out")
        elif row not in local_rows:
            rows.append((*row, not record.local))
    sync_rows(Assignment.objects.filter(imported=True), [*_COLUMNS, "imported"], rows, summary)


def dump() -> Iterator[AssignmentRecord]:
    for row in Assignment.objects.order_by("topic_id", "id"):
        yield AssignmentRecord(row.topic_id, row.member_id, row.group_id, local=not row.imported)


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


def from_demo(tables: Tables) -> Iterator[AssignmentRecord]:
    for row in tables.rows("threads"):
        if row.text("responder"):
            yield AssignmentRecord(row.id("topic"), member=row.id("responder"))
