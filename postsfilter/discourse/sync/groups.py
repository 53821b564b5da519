"""Reads groups and their members."""

from collections.abc import Iterable
from datetime import datetime
from itertools import count, pairwise
from typing import Any, NamedTuple
from urllib.parse import quote

from postsfilter.discourse.errors import Unavailable
from postsfilter.discourse.sync import answers, stored
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.session import Record, Session, deletion
from postsfilter.models import FIRST_LOCAL_ID, Group, Membership
from postsfilter.sources.discourse import permissions
from postsfilter.sources.tables import Row

MEMBERS_PER_PAGE = 1_000

# This many may leave a group between two of its pages.
_OVERLAP = 20


class Members(NamedTuple):
    ids: set[int]
    # Those that the answers named. The rest are in the mirror already.
    people: list[answers.GroupMember]


def fetch(session: Session) -> list[tuple[answers.Group, Members]]:
    """Return every group with its members. Without a key, that is the groups whose members are public."""
    found = [(group, _fetch_members(session, group)) for group in _fetch_list(session)]
    return [(group, members) for group, members in found if members is not None]


def _fetch_list(session: Session) -> list[answers.Group]:
    groups: dict[int, answers.Group] = {}
    for page in count():
        answer = _ask(session, "/groups.json", {"page": page})
        if answer is None:
            return []
        known = len(groups)
        groups |= {group.id: group for group in parse(answer, list[answers.Group], "groups")}
        if len(groups) >= parse(answer, int, "total_rows_groups"):
            break
        if len(groups) == known:
            raise Unavailable("Discourse lists fewer groups than it says that it has.")
    return list(groups.values())


def _ask(session: Session, path: str, params: dict[str, Any]) -> Any:
    """A forum may hide its groups from visitors, but not from an admin."""
    return session.client.get(path, params) if session.has_key else session.client.find(path, params)


def _fetch_members(session: Session, group: answers.Group) -> Members | None:
    path = f"/groups/{quote(group.name, safe='')}/members.json"
    answer = _ask(session, path, {"limit": MEMBERS_PER_PAGE, "order": "added_at"})
    if answer is None:
        return None
    newest, total = parse(answer, list[answers.GroupMember], "members"), parse(answer, int, "meta", "total")
    ids = {member.id for member in newest}
    if len(ids) >= total:
        return Members(ids, newest)
    # If the page holds all who have joined and the total agrees, nobody has left, and the other pages are known.
    known = {pk for pk in _stored_members(group.id) if pk > 0}
    if _is_newest_first(newest) and newest[-1].id in known and len(known | ids) == total:
        return Members(known | ids, newest)
    people = _fetch_every_member(session, path, group.name)
    return Members(set(people), list(people.values()))


def _fetch_every_member(session: Session, path: str, name: str) -> dict[int, answers.GroupMember]:
    """Nobody is skipped if the group changes meanwhile: the oldest members come first, and the pages overlap.

    One who leaves after being read is one too many for the total, so the next pass reads every page again.
    """
    people: dict[int, answers.GroupMember] = {}
    offset = 0
    while True:
        params = {"limit": MEMBERS_PER_PAGE, "offset": offset, "order": "added_at", "asc": "true"}
        answer = session.client.get(path, params)
        page, total = parse(answer, list[answers.GroupMember], "members"), parse(answer, int, "meta", "total")
        known_count, has_gap = len(people), bool(people and page and page[0].id not in people)
        people |= {member.id: member for member in page}
        if not has_gap and offset + len(page) >= total and len(people) >= total:
            return people
        if has_gap or len(people) == known_count:
            raise Unavailable(f"Discourse lists fewer members of {name} than it says that it has.")
        offset += len(page) - min(_OVERLAP, (len(page) + 1) // 2)


def _is_newest_first(members: list[answers.GroupMember]) -> bool:
    times = [member.added_at for member in members if member.added_at]
    return len(times) == len(members) > 1 and all(later >= earlier for later, earlier in pairwise(times))


def _stored_members(group_id: int) -> set[int]:
    rows = Membership.objects.filter(group_id=group_id, member_id__lt=FIRST_LOCAL_ID, member__deleted=False)
    return set(rows.values_list("member_id", flat=True))


def build_records(session: Session, asked_at: datetime, found: Iterable[tuple[answers.Group, Members]]) -> list[Record]:
    before, newer_members = stored.records(Group), session.newer_ids("member", asked_at)
    whisperers, records = permissions.whisper_groups(session.settings), []
    for group, members in found:
        old_members = _stored_members(group.id)
        # No list names a bot, and a member who has been read since this list is where that answer put them.
        kept = {pk for pk in old_members if pk < 0 or pk in newer_members}
        new_members = (members.ids - newer_members) | kept
        levels = {name: str(getattr(group, name)) for name in ("visibility_level", "members_visibility_level")}
        visibility = permissions.group_visibility(Row(levels, session.state.url, 0))
        fields = {"name": group.name, "visibility": visibility, "whispers": group.id in whisperers}
        record = {"type": "group", "id": group.id, **fields}
        if record != before.pop(group.id, None) or new_members != old_members:
            records.append(record | {"members": sorted(new_members)})
    return records + [deletion("group", pk) for pk in before]


def build_membership_records(member_id: int, group_ids: set[int]) -> list[Record]:
    """Return the records that put a member in just these groups. A new group waits for the next pass."""
    old_ids = set(Membership.objects.filter(member_id=member_id).values_list("group_id", flat=True))
    return [
        record | {"members": sorted(_stored_members(pk) - {member_id} | ({member_id} if pk in group_ids else set()))}
        for pk, record in stored.records(Group, old_ids ^ group_ids).items()
    ]
