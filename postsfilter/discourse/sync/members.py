"""Reads members. Their rights come only from the admin's lists, never from a post or a group's list."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import count

from django.db.models import Q
from django.utils import timezone

from postsfilter.discourse.sync import answers, groups, pending, stored
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Record, Session, deletion, note_seen
from postsfilter.models import Member
from postsfilter.sources.discourse.converter import SYSTEM_USER
from postsfilter.sources.parsing import parse_timestamp

PAGE_SIZE = 100

_ENDLESS = datetime(9000, 1, 1, tzinfo=UTC)


def fetch_page(session: Session, flag: str, page: int) -> list[answers.User]:
    params = {"order": "created", "asc": "true", "page": page}
    return parse(session.client.get(f"/admin/users/list/{flag}.json", params), list[answers.User])


def _fetch_list(session: Session, flag: str) -> Iterator[answers.User]:
    for page in count(1):
        yield from (users := fetch_page(session, flag, page))
        if len(users) < PAGE_SIZE:
            return


def fetch_flagged(session: Session) -> dict[int, Record | None]:
    """Return the fields of the staff and the suspended, and of whoever has ceased to be so. None is for the deleted."""
    if not session.has_key:
        return {}
    staff = {user.id: user for user in _fetch_list(session, "staff")}
    suspended = {user.id: user for user in _fetch_list(session, "suspended")}
    flagged: dict[int, Record | None] = {pk: _fields(user) for pk, user in staff.items()}
    flagged |= {pk: _fields(user) | {"suspended_till": _end(user) or _ENDLESS} for pk, user in suspended.items()}
    were_staff = stored.live(Member).filter(Q(admin=True) | Q(moderator=True)).values_list("pk", flat=True)
    were_suspended = stored.live(Member).filter(suspended_till__gt=timezone.now()).values_list("pk", flat=True)
    # A list can be short, so a missing name changes nothing until the member's own page says so.
    for pk in sorted((set(were_staff) - staff.keys()) | (set(were_suspended) - suspended.keys())):
        answer = session.client.find(f"/admin/users/{pk}.json")
        flagged[pk] = None if answer is None else _all_fields(parse(answer, answers.User))
    return flagged


def _fields(user: answers.User) -> Record:
    """Return what every list says of a user. Some versions tell of a suspension only in the list of the suspended."""
    fields = {"username": user.username, "name": user.name or "", "admin": user.admin, "active": user.active}
    return fields | {"moderator": bool(user.moderator)} | _public_fields(user)


def _public_fields(person: answers.Person) -> Record:
    """Return what this answer says of a person. A field that it lacks stays as it is."""
    fields = {"username": person.username, "name": person.name or None, "trust_level": person.trust_level}
    return {name: value for name, value in fields.items() if value is not None}


def _all_fields(user: answers.User) -> Record:
    return _fields(user) | {"suspended_till": _end(user)}


def _end(user: answers.User) -> datetime | None:
    try:
        return parse_timestamp(user.suspended_till) if user.suspended_till else None
    except ValueError:
        return _ENDLESS


def build_records(
    session: Session,
    asked_at: datetime,
    people: Iterable[answers.Person],
    flagged: dict[int, Record | None] | None = None,
) -> list[Record]:
    """Return the records that add these people or rename them, and that set the fields in `flagged`."""
    changes: dict[int, Record | None] = {person.id: _public_fields(person) for person in people}
    changes |= flagged or {}
    before, newer = stored.records(Member, changes), session.newer_ids("member", asked_at, changes)
    records = []
    for pk, fields in changes.items():
        if pk in newer:
            continue
        old = before.get(pk, {"type": "member", "id": pk, "system": pk == SYSTEM_USER})
        if fields is None or old | fields != old:
            records.append(deletion("member", pk) if fields is None else old | fields)
    return records


def store_page(session: Session, asked_at: datetime, users: list[answers.User]) -> None:
    with session.writing():
        # A staged user only sent an e-mail, and is named after its address. A post of theirs will add them.
        known = stored.live_ids(Member, [user.id for user in users])
        kept: dict[int, Record | None] = {
            user.id: _fields(user) for user in users if user.id in known or not user.staged
        }
        session.apply(build_records(session, asked_at, (), kept))
        note_seen("member", kept)
        # No group's list names a bot.
        pending.add(Kind.MEMBER, (pk for pk in kept if pk < 0))


def read_member(session: Session, member_id: int) -> None:
    """Read one member, with their groups."""
    if not session.has_key:
        return
    asked_at = timezone.now()
    answer = session.client.find(f"/admin/users/{member_id}.json")
    if answer is None:
        session.verify_key()
        with session.writing():
            session.apply(build_records(session, asked_at, (), {member_id: None}))
            note_seen("member", [member_id], asked_at)
        return
    user = parse(answer, answers.User)
    group_ids = {group.id for group in parse(answer, list[answers.Identified], "groups")}
    with session.writing():
        if session.newer_ids("member", asked_at, [user.id]) or (user.staged and not stored.live_ids(Member, [user.id])):
            return
        records = build_records(session, asked_at, (), {user.id: _all_fields(user)})
        session.apply(records + groups.build_membership_records(user.id, group_ids))
        note_seen("member", [user.id], asked_at)
