from functools import partial

from django.db.models import Exists, OuterRef, Q

from postsfilter.plugins import (
    Context,
    Guardian,
    OnTopic,
    Registry,
    find_members,
    ids_by_name,
    names_near,
    names_starting,
    one_of,
)
from postsfilter_assign import actions, records
from postsfilter_assign.models import Assignment

ANYONE, NOBODY = "*", "nobody"
_DESCRIPTIONS = {ANYONE: "anyone", "@me": "you"}


def assigned_to(values: list[str], context: Context) -> OnTopic:
    guardian = context.guardian
    names = [value for value in values if value.lower() not in (ANYONE, NOBODY)]
    members, groups = find_members(names, context), ids_by_name(guardian.groups(), names)
    for name in names:
        if members[name] is None and not groups[name]:
            context.warn_unknown("member or group", name, partial(_names_near, guardian, name))

    assignments = Assignment.objects.filter(topic_id=OuterRef("pk"))
    member_ids = [member_id for ids in members.values() for member_id in ids or ()]
    group_ids = [group_id for ids in groups.values() for group_id in ids]
    context.depends_on("group", group_ids)
    condition = Q(Exists(assignments.filter(Q(member_id__in=member_ids) | Q(group_id__in=group_ids))))
    if ANYONE in values:
        condition |= Q(Exists(assignments))
    if NOBODY in map(str.lower, values):
        condition |= ~Q(Exists(assignments))
    return OnTopic(condition)


def _names_near(guardian: Guardian, name: str) -> list[str]:
    return [*names_near(guardian.members(), name), *names_near(guardian.groups(), name), NOBODY]


def _suggest(prefix: str, guardian: Guardian) -> list[str]:
    special = [value for value in (NOBODY, ANYONE) if value.startswith(prefix.lower())]
    return special + names_starting(guardian.groups(), prefix) + names_starting(guardian.members(), prefix)


def register(registry: Registry) -> None:
    registry.add_filter(
        "assigned_to",
        assigned_to,
        enabled=lambda guardian: guardian.is_staff,
        description="Posts in topics assigned to these members or groups, to anyone (*), or to nobody.",
        describe=lambda names, _: f"in a topic assigned to {one_of(_DESCRIPTIONS.get(name, name) for name in names)}",
        examples=["assigned_to:@me", "assigned_to:nobody"],
        suggest=_suggest,
    )
    registry.add_hint("assigned", "assigned_to:")
    registry.add_hint("in:assigned", "assigned_to:*")
    registry.add_hint("in:unassigned", "assigned_to:nobody")
    registry.add_record_type(
        "assignment", records.AssignmentRecord, load=records.load, dump=records.dump, apply=records.apply
    )
    registry.add_record_type(
        "withdrawn_assignment",
        records.WithdrawnAssignmentRecord,
        load=records.load_withdrawn,
        dump=records.dump_withdrawn,
    )
    for action in actions.ACTIONS:
        registry.add_action(action)
    registry.add_event_type(records.ASSIGNED, description="A topic was assigned.", changes_posts=False)
    registry.add_event_type(records.UNASSIGNED, description="An assignment was withdrawn.", changes_posts=False)
    registry.add_table_reader("discourse", records.DISCOURSE_COLUMNS, records.from_discourse)
    registry.add_table_reader("discourse_api", records.DISCOURSE_API_COLUMNS, records.from_discourse_api)
    registry.add_table_reader("demo", records.DEMO_COLUMNS, records.from_demo)
