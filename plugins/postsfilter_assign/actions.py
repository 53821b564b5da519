"""Assigning a topic and withdrawing that, here or on Discourse."""

from django.db.models import QuerySet

from postsfilter.models import Group, Member, Topic
from postsfilter.plugins import (
    Action,
    ActionParameter,
    DiscourseCall,
    Guardian,
    InvalidInput,
    NotAllowed,
    RemoteTarget,
    changing_topic,
    fold,
    record,
)
from postsfilter_assign.models import Assignment, WithdrawnAssignment
from postsfilter_assign.records import ASSIGNED, UNASSIGNED, build_event


def assign_topic(guardian: Guardian, topic: Topic | int, member: str | None = None, group: str | None = None) -> None:
    """Assign a topic to the member or the group of this name, in place of anyone else."""
    with changing_topic(guardian, topic) as (guardian, topic):
        _check_is_staff(guardian)
        assignee = _find_assignee(guardian, member, group)
        if isinstance(assignee, Member) and not Guardian(assignee).topics().filter(pk=topic.pk).exists():
            raise InvalidInput(f"@{assignee} cannot see this topic.")
        fields = {"topic": topic, "member" if isinstance(assignee, Member) else "group": assignee}
        _withdraw(topic.assignments.exclude(**fields))
        if not Assignment.objects.filter(**fields).exists():
            was_withdrawn, _ = WithdrawnAssignment.objects.filter(**fields).delete()
            row = Assignment.objects.create(**fields, imported=bool(was_withdrawn))
            record([build_event(ASSIGNED, (row.topic_id, row.member_id, row.group_id))])


def unassign_topic(guardian: Guardian, topic: Topic | int) -> None:
    with changing_topic(guardian, topic) as (guardian, topic):
        _check_is_staff(guardian)
        _withdraw(topic.assignments.all())


def _check_is_staff(guardian: Guardian) -> None:
    if not guardian.is_staff:
        raise NotAllowed("Only staff may assign a topic, or withdraw that.")


def _find_assignee(guardian: Guardian, member: str | None, group: str | None) -> Member | Group:
    if member is not None and group is None:
        found: Member | Group | None = guardian.members().filter(key=fold(member.removeprefix("@"))).first()
    elif group is not None and member is None:
        found = guardian.groups().filter(key=fold(group)).first()
    else:
        raise InvalidInput("Give either member or group.")
    if found is None:
        raise InvalidInput(f"No {'member' if group is None else 'group'} has that name.")
    return found


def _withdraw(assignments: QuerySet[Assignment]) -> None:
    for row in list(assignments):
        if row.imported:
            WithdrawnAssignment.objects.create(topic_id=row.topic_id, member_id=row.member_id, group_id=row.group_id)
        record([build_event(UNASSIGNED, (row.topic_id, row.member_id, row.group_id))])
        row.delete()


def _assign_on_discourse(
    remote: RemoteTarget, member: str | None = None, group: str | None = None
) -> list[DiscourseCall]:
    """Discourse refuses to assign a topic to the one who has it already."""
    name = str(_find_assignee(remote.guardian, member, group))
    if group is None:
        field, current = "username", (remote.topic.get("assigned_to_user") or {}).get("username")
    else:
        field, current = "group_name", (remote.topic.get("assigned_to_group") or {}).get("name")
    return [] if fold(current or "") == fold(name) else [_build_call(remote, "assign", {field: name})]


def _unassign_on_discourse(remote: RemoteTarget) -> list[DiscourseCall]:
    is_assigned = remote.topic.get("assigned_to_user") or remote.topic.get("assigned_to_group")
    return [_build_call(remote, "unassign", {})] if is_assigned else []


def _build_call(remote: RemoteTarget, route: str, fields: dict[str, str]) -> DiscourseCall:
    target = {"target_type": "Topic", "target_id": remote.topic["id"]}
    return DiscourseCall("PUT", f"/assign/{route}.json", target | fields)


def _follow_source(topic_id: int) -> list[int]:
    Assignment.objects.filter(topic_id=topic_id).update(imported=True)
    WithdrawnAssignment.objects.filter(topic_id=topic_id).delete()
    return []


_ASSIGNEE = [
    ActionParameter("member", "member", "The member who gets it."),
    ActionParameter("group", "group", "In place of a member, the group that gets it."),
]
ACTIONS = [
    Action(
        "topic",
        "assign",
        "Assign a topic to a member or a group.",
        assign_topic,
        _assign_on_discourse,
        _ASSIGNEE,
        needs_argument=True,
        follow_source=_follow_source,
    ),
    Action(
        "topic",
        "unassign",
        "Withdraw a topic's assignment.",
        unassign_topic,
        _unassign_on_discourse,
        follow_source=_follow_source,
    ),
]
