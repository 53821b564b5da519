"""Loads members and groups."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q
from msgspec.structs import asdict

from postsfilter.db.batches import batched, iterate_rows
from postsfilter.db.expressions import in_ids
from postsfilter.language.names import fold
from postsfilter.models import FIRST_LOCAL_ID, Group, Member, Membership, Post, Topic
from postsfilter.posting.authors import find_free_username
from postsfilter.sources.loader.context import LoadContext
from postsfilter.sources.loader.rows import change_rows, mark_deleted, merge_row, sync_rows, upsert_rows
from postsfilter.sources.records import GroupRecord, MemberRecord, PostRecord, TopicRecord
from postsfilter.sources.staging import Staging


def load_members(context: LoadContext) -> None:
    staging = context.staging
    rows = ({**asdict(member), "key": fold(member.username)} for member in staging.records(MemberRecord))
    upsert_rows(Member, rows, ["key"], context)
    mark_deleted(Member, MemberRecord, context)
    context.member_ids = staging.ids(MemberRecord) | context.find_stored(Member, _referenced_member_ids(staging))
    for old_id, new_id in find_replaced_system_members(staging).items():
        for model in (Topic, Post):
            written = iterate_rows(model.objects.filter(author_id=old_id))
            change_rows(model, ({**row, "author_id": new_id} for row in written), context)
        merge_row(Member, old_id, new_id)
    # Members of one name are never merged, or one person would gain another's rights. The local one is renamed.
    for member in _find_local_namesakes(staging):
        member.username = find_free_username(f"{member.username}-local")
        member.save(update_fields=["username"])
        staging.summary.note("local members whose name the source now uses, renamed NAME-local")


def _referenced_member_ids(staging: Staging) -> Iterator[int | None]:
    for group in staging.records(GroupRecord):
        yield from group.members
    yield from (topic.author for topic in staging.records(TopicRecord))
    yield from (post.author for post in staging.records(PostRecord))


def _live_members(staging: Staging) -> Iterator[MemberRecord]:
    return (member for member in staging.records(MemberRecord) if not member.deleted and member.id < FIRST_LOCAL_ID)


def find_replaced_system_members(staging: Staging) -> dict[int, int]:
    """Map the id of a `system` member that was made here to that of the source's own, if the source has one."""
    local_ids = {pk for pk in Member.objects.filter(system=True).values_list("id", flat=True) if pk >= FIRST_LOCAL_ID}
    local_ids -= staging.ids(MemberRecord, local_ids)
    system = next((member for member in _live_members(staging) if member.system), None) if local_ids else None
    return dict.fromkeys(local_ids, system.id) if system else {}


def _find_local_namesakes(staging: Staging) -> list[Member]:
    if staging.is_partial:
        keys = batched({fold(member.username) for member in _live_members(staging)})
        namesakes = (member for batch in keys for member in Member.objects.filter(key__in=batch))
        return [member for member in namesakes if member.pk >= FIRST_LOCAL_ID]
    from_source = Member.objects.filter(imported=True, deleted=False, id__lt=FIRST_LOCAL_ID)
    return list(Member.objects.filter(Exists(from_source.filter(key=OuterRef("key"))), id__gte=FIRST_LOCAL_ID))


def load_groups(context: LoadContext) -> None:
    summary, member_ids = context.summary, context.member_ids
    groups = list(context.staging.records(GroupRecord))
    for group in groups:
        if group.visibility not in Group.Visibility.values:
            summary.note("permissions that could not be understood, made private")
            group.visibility = Group.Visibility.ADMINS.value
        summary.note("group memberships of an absent member, left out", len(set(group.members) - member_ids))
    rows = [{**asdict(group), "key": fold(group.name)} for group in groups]
    for row in rows:
        del row["members"]
    imported_ids = upsert_rows(Group, rows, ["key"], context)
    mark_deleted(Group, GroupRecord, context)
    # The source cannot know of members made here, so it does not take them out of a group, unless it is our export.
    exported_ids = (member_id for member_id in member_ids if member_id >= FIRST_LOCAL_ID)
    known_to_source = Q(member_id__lt=FIRST_LOCAL_ID) | in_ids("member_id", exported_ids)
    for group in (group for group in groups if group.id in imported_ids):
        sync_rows(
            Membership.objects.filter(known_to_source, group_id=group.id),
            ["group_id", "member_id"],
            ((group.id, member_id) for member_id in group.members if member_id in member_ids),
            summary,
        )
