"""Loads members and groups."""

from django.db.models import Exists, OuterRef
from msgspec.structs import asdict

from postsfilter.db.expressions import in_ids
from postsfilter.language.names import fold
from postsfilter.models import FIRST_LOCAL_ID, Group, Member, Membership
from postsfilter.posting.authors import find_free_username
from postsfilter.sources.loader.rows import mark_missing_deleted, merge_row, sync_rows, upsert_rows
from postsfilter.sources.records import GroupRecord, MemberRecord
from postsfilter.sources.staging import Staging


def load_members(staging: Staging) -> set[int]:
    """Load the members, and return the ids of all that the source has."""
    rows = ({**asdict(member), "key": fold(member.username)} for member in staging.records(MemberRecord))
    upsert_rows(Member, rows, ["key"], staging.summary)
    mark_missing_deleted(Member, MemberRecord, staging)
    from_source = Member.objects.filter(imported=True, deleted=False, id__lt=FIRST_LOCAL_ID)
    local = Member.objects.filter(id__gte=FIRST_LOCAL_ID)
    member_ids = staging.ids(MemberRecord)
    if system := from_source.filter(system=True).first():
        in_source = staging.ids(MemberRecord, local.values_list("id", flat=True))
        for member in local.filter(system=True).exclude(pk__in=in_source):
            merge_row(Member, member.pk, system.pk)
    # Members of one name are never merged, or one person would gain another's rights. The local one is renamed.
    for member in local.filter(Exists(from_source.filter(key=OuterRef("key")))):
        member.username = find_free_username(f"{member.username}-local")
        member.save()
        staging.summary.note("local members whose name the source now uses, renamed NAME-local")
    return member_ids


def load_groups(staging: Staging, member_ids: set[int]) -> None:
    summary = staging.summary
    groups = list(staging.records(GroupRecord))
    for group in groups:
        if group.visibility not in Group.Visibility.values:
            summary.note("permissions that could not be understood, made private")
            group.visibility = Group.Visibility.ADMINS.value
        summary.note("group memberships of an absent member, left out", len(set(group.members) - member_ids))
    rows = [{**asdict(group), "key": fold(group.name)} for group in groups]
    for row in rows:
        del row["members"]
    imported_ids = upsert_rows(Group, rows, ["key"], summary)
    mark_missing_deleted(Group, GroupRecord, staging)
    # The source cannot know of members made here, so it does not take them out of a group.
    unknown_to_source = set(Member.objects.filter(id__gte=FIRST_LOCAL_ID).values_list("id", flat=True)) - member_ids
    for group in (group for group in groups if group.id in imported_ids):
        sync_rows(
            Membership.objects.filter(group_id=group.id).exclude(in_ids("member_id", unknown_to_source)),
            ["group_id", "member_id"],
            ((group.id, member_id) for member_id in group.members if member_id in member_ids),
            summary,
        )
