"""Brings the mirror in line with some of a host's rows. Signals and the periodic pass both write through here."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from msgspec.structs import asdict

from postsfilter.db.batches import batched
from postsfilter.db.connection import forum_connection, write_transaction
from postsfilter.extensions.host import HOST_SOURCE, HostForum
from postsfilter.extensions.summary import Summary
from postsfilter.host import comparing
from postsfilter.host.comparing import find_changes, live_ids
from postsfilter.host.kinds import CATEGORIES, GROUPS, MEMBERS, POSTS, TAGS, TOPICS, Kind
from postsfilter.host.logins import link_logins
from postsfilter.host.reading import ROWS_PER_BATCH, HostReader, Place
from postsfilter.host.records import Problems
from postsfilter.mirror import apply
from postsfilter.models import Forum

ORIGIN = "sync"
_ADVISORY_LOCK = int.from_bytes(b"pf-hosts")
_LOCK_TIMEOUT = "30s"


def is_mirror_of_host() -> bool:
    return Forum.objects.filter(live_source=HOST_SOURCE).exists()


@contextmanager
def updating(forum: HostForum, problems: Problems, summary: Summary) -> Iterator["Updater"]:
    """One transaction of updates. The lock comes before any row is read, so no update undoes a newer one."""
    connection = forum_connection()
    is_postgresql = connection.vendor == "postgresql"
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        if is_postgresql:
            cursor.execute(f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'")
        with write_transaction():
            if is_postgresql:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
            if not is_mirror_of_host():
                raise RuntimeError("An import has taken over the mirror.")
            yield Updater(HostReader(forum, problems), summary)


class Comparison:
    """Finds what must change in the mirror, in the form that `find_changes` returns. It writes nothing."""

    def __init__(self, reader: HostReader) -> None:
        self.reader = reader

    def members(self, ids: Collection[int]) -> dict[int, Any]:
        return find_changes(MEMBERS, ids, self.reader.members(ids))

    def wanted_logins(self, member_ids: Collection[int]) -> dict[int, Any]:
        """A member who has gone loses the link, so that the login can become another member's."""
        if not self.reader.links_logins:
            return {}
        return dict.fromkeys(member_ids) | self.reader.logins(member_ids)

    def small_kind(self, kind: Kind) -> dict[int, Any]:
        records = self.reader.small_kind(kind)
        if kind is GROUPS:
            present = self.present(MEMBERS, {pk for group in records.values() for pk in group.members})
            for group in records.values():
                group.members = [pk for pk in group.members if pk in present]
        return find_changes(kind, live_ids(kind), records)

    def topics(self, ids: Collection[int]) -> dict[int, Any]:
        topics = self.reader.topics(ids)
        self._drop_absent_authors(topics.values())
        self.present(CATEGORIES, {topic.category for topic in topics.values() if topic.category is not None})
        tag_ids = {pk for topic in topics.values() for pk in topic.tags}
        if self.present(TAGS, tag_ids) != tag_ids:
            for topic in topics.values():
                topic.tags = self.reader.merged_tag_ids(topic.tags)
        return find_changes(TOPICS, ids, topics)

    def places(self, topic_ids: Collection[int]) -> dict[int, Place]:
        """The posts of a topic that is not in the mirror have no place, and so stay out too."""
        return self.reader.places(live_ids(TOPICS, topic_ids))

    def posts(self, ids: Collection[int], places: Mapping[int, Place]) -> dict[int, Any]:
        posts = self.reader.posts(ids, places)
        self._drop_absent_authors(posts.values())
        return find_changes(POSTS, ids, posts)

    def present(self, kind: Kind, ids: set[int]) -> set[int]:
        """Return those of the ids, which other records refer to, that the mirror holds."""
        return live_ids(kind, ids)

    def _drop_absent_authors(self, records: Collection[Any]) -> None:
        present = self.present(MEMBERS, {record.author for record in records if record.author is not None})
        for record in records:
            record.author = record.author if record.author in present else None


class Updater(Comparison):
    """Applies the changes, after the rows that they refer to. Get one from `updating()`."""

    def __init__(self, reader: HostReader, summary: Summary) -> None:
        super().__init__(reader)
        self._summary = summary

    def present(self, kind: Kind, ids: set[int]) -> set[int]:
        """Load missing rows first: they may have been made without a signal, or their signal may be late."""
        present = live_ids(kind, ids)
        if present == ids:
            return present
        if kind is MEMBERS:
            self.update_members(ids - present)
        else:
            self.update_permissions(with_tags=kind is TAGS)
        return live_ids(kind, ids)

    def update_members(self, ids: Collection[int]) -> None:
        for batch in batched(sorted(ids)):
            self._apply(MEMBERS, self.members(batch))
            link_logins(self.wanted_logins(batch), self._summary)

    def update_permissions(self, with_tags: bool) -> None:
        """Update the settings, groups and categories. They only have a meaning together."""
        if comparing.have_settings_changed(settings := self.reader.settings()):
            names = ("format", "name", "login_required", "logged_in_group", "restricts_admins")
            self._apply_records([{"type": "forum", **{name: getattr(settings, name) for name in names}}])
        group_ids = live_ids(GROUPS)
        for kind in (GROUPS, CATEGORIES):
            self._apply(kind, self.small_kind(kind))
        if with_tags or live_ids(GROUPS) != group_ids:
            self._apply(TAGS, self.small_kind(TAGS))

    def update_topics(self, ids: Collection[int]) -> None:
        for batch in batched(sorted(ids)):
            self._apply(TOPICS, self.topics(batch))

    def update_posts(self, post_ids: Collection[int], topic_ids: Collection[int] = ()) -> None:
        """Update these posts and their topics, and every post that has entered, left or moved within those topics."""
        stale, seen = set(post_ids), set[int]()
        places: dict[int, Place] = {}
        # A post that has moved shifts the numbers of both its old and its new topic.
        while new := {*topic_ids, *self.reader.topics_of(stale), *comparing.stored_topics_of(stale)} - seen:
            seen |= new
            self.update_topics(new)
            places |= (wanted := self.places(new))
            stale |= {pk for pk, _ in wanted.items() ^ comparing.stored_places(new).items()}
        # Deletions come first, and then the lowest numbers, so that few posts are pushed aside on the way.
        in_order = sorted(stale, key=lambda pk: places[pk][:2] if pk in places else ())
        for batch in batched(in_order, ROWS_PER_BATCH):
            self._apply(POSTS, self.posts(batch, places))

    def _apply(self, kind: Kind, changes: Mapping[int, Any]) -> None:
        gone = [{"type": kind.name, "id": pk, "deleted": True} for pk, record in changes.items() if record is None]
        self._apply_records(gone + [as_line(kind.name, record) for record in changes.values() if record is not None])

    def _apply_records(self, records: list[dict[str, Any]]) -> None:
        if records:
            applied = apply(records, origin=ORIGIN)
            self._summary.changes.update(applied.changes)
            self._summary.notes.update(applied.notes)


def as_line(type_name: str, record: Any) -> dict[str, Any]:
    """Return a record in the form of an archive's line."""
    return {"type": type_name, **asdict(record)}
