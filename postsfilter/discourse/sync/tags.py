"""Reads tags. Topics name their tags, and older versions give no ids, so a tag is found by its name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from hashlib import blake2b
from urllib.parse import quote

from django.utils import timezone

from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.discourse.sync import answers, pending, stored
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Record, Session, deletion, note_seen
from postsfilter.language.names import fold
from postsfilter.models import Group, Tag, TagSynonym
from postsfilter.sources.discourse import permissions

# An id that is made from a name lies above any of Discourse's, and below the local ones.
_FIRST_MADE_ID = 2**39
_LIST = 0


def find_ids(names: Iterable[str]) -> dict[str, int]:
    """Map the folded form of each name that the mirror knows, as a tag or a synonym, to the tag's id."""
    ids: dict[str, int] = {}
    for keys in batched({fold(name) for name in names}):
        ids |= dict(TagSynonym.objects.filter(key__in=keys, tag__deleted=False).values_list("key", "tag_id"))
        ids |= dict(stored.live(Tag).filter(key__in=keys).values_list("key", "id"))
    return ids


def stored_records(ids: Collection[int] | None = None) -> dict[int, Record]:
    records: dict[int, Record] = {pk: record | {"synonyms": []} for pk, record in stored.records(Tag, ids).items()}
    for pk, name in TagSynonym.objects.filter(in_ids("tag_id", records)).order_by("name").values_list("tag_id", "name"):
        records[pk]["synonyms"].append(name)
    return records


def fetch(session: Session, group_ids: Mapping[str, int]) -> list[Record]:
    """Return the id, name and readers of each tag. One that the list lacks is private until its page is read."""
    answer = session.client.find("/tags.json")
    if answer is None:
        # Tagging is off.
        return []
    listing = parse(answer, answers.TagList)
    holders = (holder for kind in ("tag_groups", "categories") for holder in listing.extras.get(kind) or ())
    every_tag = [*listing.tags, *(tag for holder in holders for tag in holder.tags)]
    listed = {tag.text: tag for tag in every_tag if not tag.pm_only}
    grants, tag_groups = _fetch_grants(session, group_ids)
    before = stored.records(Tag)
    ids, records = _assign_ids(listed.values(), before), []
    for name, pk in ids.items():
        readers = permissions.granted_readers(grants[fold(name)]) if fold(name) in grants else None
        old_readers = before[pk]["readers"] if pk in before else None
        is_wider = old_readers is not None and (readers is None or not set(readers) <= set(old_readers))
        if is_wider and session.has_key and not _has_tag_groups(session, name, pk, tag_groups[fold(name)]):
            readers = old_readers
        records.append({"id": pk, "name": name, "readers": readers})
    return records + [{"id": pk, "readers": []} for pk in before.keys() - set(ids.values())]


def _fetch_grants(
    session: Session, group_ids: Mapping[str, int]
) -> tuple[dict[str, permissions.Grants], defaultdict[str, set[str]]]:
    """Return the grants of each tag that is in a tag group, and the names of its tag groups."""
    grants: dict[str, permissions.Grants] = {}
    names = defaultdict(set)
    if session.has_key:
        known = {"everyone": permissions.EVERYONE, **group_ids}
        for group in parse(session.client.get("/tag_groups.json"), list[answers.TagGroup], "tag_groups"):
            # The keys are ids, or in older versions names.
            given = (
                (int(key) if key.isdecimal() else known.get(key), level) for key, level in group.permissions.items()
            )
            granted: permissions.Grants = [(pk, str(level)) for pk, level in given if pk is not None]
            for key in map(fold, group.names):
                grants.setdefault(key, []).extend(granted)
                names[key].add(group.name)
    return grants, names


def _has_tag_groups(session: Session, name: str, pk: int, tag_groups: set[str]) -> bool:
    """Whether the tag's own page names these tag groups and no other. A short list of them would make it public."""
    info = _fetch_info(session, name, pk)
    return info is not None and set(info.tag_group_names or ()) == tag_groups


def _assign_ids(listed: Collection[answers.Tag], before: Mapping[int, Record]) -> dict[str, int]:
    """A tag keeps the id that it has in the mirror, whether that came from a backup or was made from its name."""
    claimed = {tag.id for tag in listed}
    unclaimed = {fold(record["name"]): pk for pk, record in before.items() if pk not in claimed}
    ids = {}
    for tag in listed:
        if isinstance(tag.id, int):
            made_id = unclaimed.get(fold(tag.text), 0)
            ids[tag.text] = made_id if made_id >= _FIRST_MADE_ID and tag.id not in before else tag.id
        else:
            digest = int.from_bytes(blake2b(fold(tag.text).encode(), digest_size=8).digest())
            ids[tag.text] = unclaimed.get(fold(tag.text), _FIRST_MADE_ID + digest % _FIRST_MADE_ID)
    return ids


def build_records(session: Session, asked_at: datetime, found: list[Record]) -> list[Record]:
    if session.newer_ids("tag_list", asked_at):
        return []
    note_seen("tag_list", [_LIST], asked_at)
    before, records = stored_records(), []
    for fields in found:
        if (old := before.get(fields["id"])) and old | fields != old:
            records.append(old | fields)
        elif old is None and "name" in fields:
            # Until its own page says where it may be used, only an admin can be the first to use it.
            records.append({"type": "tag", "categories": [], **fields})
    # A first load reads every tag's page at its end.
    if session.state.loaded_at:
        pending.add(Kind.TAG, (record["id"] for record in records))
    return records


def read_tags(session: Session) -> None:
    asked_at = timezone.now()
    found = fetch(session, dict(stored.live(Group).values_list("name", "id")))
    with session.writing():
        session.apply(build_records(session, asked_at, found))


def _fetch_info(session: Session, name: str, pk: int) -> answers.TagInfo | None:
    # Newer versions read a name of digits as an id, and allow dots in a name, which a route may not match.
    for key in [name, pk] if pk < _FIRST_MADE_ID else [name]:
        answer = session.client.find(f"/tag/{quote(str(key), safe='')}/info.json")
        info = None if answer is None else parse(answer, answers.TagInfo, "tag_info")
        if info and fold(info.name) == fold(name):
            return info
    return None


def read_tag(session: Session, tag_id: int) -> None:
    """Read a tag's synonyms and the categories that it is limited to, or find that it is deleted."""
    name = stored.live(Tag, [tag_id]).values_list("name", flat=True).first()
    if name is None:
        return
    info = _fetch_info(session, name, tag_id)
    if info is None:
        session.verify_key()
    with session.writing():
        if (old := stored_records([tag_id]).get(tag_id)) is None or old["name"] != name:
            return
        if info is None:
            # The list must have lacked it too, which made it private. A new name comes with the next list.
            if old["readers"] == []:
                session.apply([deletion("tag", tag_id)])
        else:
            categories = sorted(info.category_ids) if info.category_ids or info.category_restricted else None
            session.apply(build_detail_records(old, [tag.text for tag in info.synonyms], categories))


def build_detail_records(old: Record, synonyms: list[str], categories: list[int] | None) -> list[Record]:
    """A tag that has become one of the synonyms is deleted."""
    merged = (
        stored.live(Tag).filter(key__in=[fold(name) for name in synonyms]).exclude(pk=old["id"]) if synonyms else ()
    )
    new = old | {"synonyms": sorted(synonyms), "categories": categories}
    return ([] if new == old else [new]) + [deletion("tag", tag.pk) for tag in merged]
