"""Reads a host's rows as records, in a few queries for each batch."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet
from django.utils.functional import cached_property

from postsfilter.db.batches import BATCH_SIZE, batched
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.host import Computed, FromModel, HostForum
from postsfilter.host.kinds import GROUPS, MEMBERS, POSTS, TAGS, TOPICS, Kind
from postsfilter.host.paths import is_to_many, login_path, on_primary, resolve_declared_path
from postsfilter.host.records import BadValue, Problems, build_forum_record, build_record
from postsfilter.language.names import fold
from postsfilter.models import ANONYMOUS_GROUP, FIRST_LOCAL_ID
from postsfilter.sources.records import ForumRecord, MemberRecord, PostRecord, TagRecord, TopicRecord

# Posts may be long, and a batch of them is also what a host's writer may have to wait for.
ROWS_PER_BATCH = 200


class Place(NamedTuple):
    """Where a post stands. `reply_to` is a post number, as in the mirror."""

    topic_id: int
    number: int
    reply_to: int | None


def iterate_ids(queryset: QuerySet[Any]) -> Iterator[int]:
    """Yield the primary keys in order. No cursor stays open between batches, so no writer waits for one."""
    ids = queryset.prefetch_related(None).order_by("pk").values_list("pk", flat=True)
    batch = list(ids[:BATCH_SIZE])
    while batch:
        yield from dict.fromkeys(batch)
        batch = list(ids.filter(pk__gt=batch[-1])[:BATCH_SIZE]) if len(batch) == BATCH_SIZE else []


class HostReader:
    """Each method returns records by id, without the rows that are gone or unreadable. Small kinds are cached."""

    def __init__(self, forum: HostForum, problems: Problems) -> None:
        self.forum, self._problems = forum, problems
        self._small_kinds: dict[Kind, dict[int, Any]] = {}

    @property
    def links_logins(self) -> bool:
        return login_path(self.forum.members) is not None

    def ids(self, kind: Kind) -> Iterator[int]:
        return iterate_ids(self._queryset(kind))

    def settings(self) -> ForumRecord:
        return build_forum_record(self.forum, self._problems)

    def members(self, ids: Collection[int]) -> dict[int, MemberRecord]:
        members: dict[int, MemberRecord] = self._read(MEMBERS, ids)
        logins = self.logins(members)
        users = get_user_model()._base_manager.filter(pk__in=logins.values())
        inactive = {user.pk for user in on_primary(users) if not user.is_active}
        for member_id, login_id in logins.items():
            members[member_id].active &= login_id not in inactive
        return members

    def logins(self, member_ids: Collection[int]) -> dict[int, Any]:
        """Return the primary key of each member's login, for the members that have one."""
        path = login_path(self.forum.members)
        rows = self._values(MEMBERS, "pk", member_ids, path) if path else ()
        return {member_id: login_id for member_id, login_id in rows if login_id is not None}

    def small_kind(self, kind: Kind) -> dict[int, Any]:
        """Return all the groups, categories or tags. If they cannot be read there are none, which is private."""
        if kind is TAGS:
            return {tag.id: tag for tag in self._merged_tags.values()}
        return self._read_small_kind(kind)

    def topics(self, ids: Collection[int]) -> dict[int, TopicRecord]:
        return self._read(TOPICS, ids)

    def merged_tag_ids(self, ids: Collection[int]) -> list[int]:
        """Replace each tag with the first one of its name, and drop those that are unknown."""
        return [self._merged_tags[pk].id for pk in ids if pk in self._merged_tags]

    def topics_of(self, post_ids: Collection[int]) -> set[int]:
        rows = self._values(POSTS, "pk", post_ids, self.forum.posts.fields["topic"])
        return {topic_id for _, topic_id in rows if topic_id is not None}

    def places(self, topic_ids: Collection[int]) -> dict[int, Place]:
        """Return the place of every post in these topics, without reading any text."""
        fields = self.forum.posts.fields
        order = fields.get("number", fields["created_at"])
        by_topic: dict[int, dict[int, tuple[Any, int | None]]] = defaultdict(dict)
        columns = (fields["topic"], order, *([fields["reply_to"]] if "reply_to" in fields else []))
        for post_id, topic_id, key, *parent in self._values(POSTS, fields["topic"], topic_ids, *columns):
            if key is None:
                self._problems.left_out(f"Post {post_id}", BadValue(f"its {order!r} is None."))
            else:
                by_topic[topic_id][post_id] = (key, parent[0] if parent else None)
        places = {}
        for topic_id, posts in by_topic.items():
            numbers: dict[int | None, int] = {}
            last = 0
            for key, post_id in sorted((key, post_id) for post_id, (key, _) in posts.items()):
                # A host's own numbers may repeat or start at 0, and the mirror's may not.
                last = numbers[post_id] = max(key, last + 1) if "number" in fields else last + 1
                places[post_id] = Place(topic_id, last, None)
            for post_id, (_, parent_id) in posts.items():
                places[post_id] = places[post_id]._replace(reply_to=numbers.get(parent_id))
        return places

    def posts(self, ids: Collection[int], places: Mapping[int, Place]) -> dict[int, PostRecord]:
        def put_in_place(values: dict[str, Any]) -> bool:
            place = places[values["id"]]
            values.update(number=place.number, reply_to=place.reply_to)
            # A post that has moved since its place was read must not show in its old topic.
            return bool(values["topic"] == place.topic_id)

        rows = self._read_values(POSTS, [pk for pk in ids if pk in places])
        return self._build(POSTS, (row for row in rows if put_in_place(row)))

    @cached_property
    def _merged_tags(self) -> dict[int, TagRecord]:
        """Map each tag's id to the first tag of its name. Tags that disagree about their readers become private."""
        by_key: dict[str, TagRecord] = {}
        merged = {}
        for tag_id, tag in sorted(self._read_small_kind(TAGS).items()):
            first = merged[tag_id] = by_key.setdefault(fold(tag.name), tag)
            if first.readers != tag.readers:
                first.readers = []
        return merged

    def _read_small_kind(self, kind: Kind) -> dict[int, Any]:
        if kind not in self._small_kinds:
            declared = kind.declared_in(self.forum)
            try:
                with _savepoint():
                    records = self._build(kind, self._read_all_values(kind, declared))
            except Exception as error:
                self._problems.made_private(f"Every {kind.name}", error)
                records = {}
            self._small_kinds[kind] = records
        return self._small_kinds[kind]

    def _read_all_values(self, kind: Kind, declared: FromModel | Computed | None) -> Iterator[Mapping[str, Any]]:
        if isinstance(declared, Computed):
            yield from declared.function()
        elif declared is not None:
            for ids in batched(self.ids(kind)):
                yield from self._read_values(kind, ids)

    def _read(self, kind: Kind, ids: Collection[int]) -> dict[int, Any]:
        return self._build(kind, self._read_values(kind, ids))

    def _build(self, kind: Kind, rows: Iterator[Mapping[str, Any]]) -> dict[int, Any]:
        group_ids = self._group_ids if "readers" in kind.private else set()
        records: dict[int, Any] = {}
        for values in rows:
            if record := build_record(kind, values, group_ids, self._problems):
                if record.id in records:
                    raise BadValue(f"two {kind.attribute} have the id {record.id}.")
                records[record.id] = record
        return records

    @cached_property
    def _group_ids(self) -> set[int]:
        implied = self.settings().logged_in_group
        return {*self._read_small_kind(GROUPS), ANONYMOUS_GROUP, *([] if implied is None else [implied])}

    def _read_values(self, kind: Kind, ids: Collection[int]) -> Iterator[dict[str, Any]]:
        declared: FromModel = getattr(self.forum, kind.attribute)
        sources = {name: source for name, source in declared.fields.items() if name != "login"}
        paths = {name: source for name, source in sources.items() if isinstance(source, str)}
        many = {name: path for name, path in paths.items() if is_to_many(resolve_declared_path(declared, path))}
        annotations = {f"postsfilter_{name}": F(path) for name, path in paths.items() if name not in many}
        rows = {row.pk: row for row in self._queryset(kind).filter(pk__in=ids).annotate(**annotations)}
        lists = {name: self._read_lists(declared, path, rows) for name, path in many.items()}
        for pk, row in rows.items():
            values = {"id": pk}
            for name, source in sources.items():
                if name in paths:
                    values[name] = lists[name][pk] if name in many else getattr(row, f"postsfilter_{name}")
                else:
                    values[name] = _call(source, row) if callable(source) else source
            yield values

    def _read_lists(self, declared: FromModel, path: str, ids: Collection[int]) -> dict[int, list[Any]]:
        # Not the declared queryset: a filter of its own on this relation would narrow the lists.
        rows = declared.queryset.model._base_manager.using(on_primary(declared.get_queryset()).db)
        lists = defaultdict(list)
        for pk, value in rows.filter(pk__in=ids).order_by().values_list("pk", path):
            if value is not None:
                lists[pk].append(value)
        return lists

    def _values(self, kind: Kind, lookup: str, ids: Collection[int], *paths: str) -> Iterator[tuple[Any, ...]]:
        rows = self._queryset(kind).prefetch_related(None).order_by()
        for batch in batched(pk for pk in ids if pk < FIRST_LOCAL_ID):
            yield from rows.filter(**{f"{lookup}__in": batch}).values_list("pk", *map(F, paths))

    def _queryset(self, kind: Kind) -> QuerySet[Any]:
        return on_primary(getattr(self.forum, kind.attribute).get_queryset())


def _call(function: Callable[[Any], Any], row: Any) -> Any:
    """Return a field's value, or the exception that it raised. A database's failure says nothing about the row."""
    try:
        value = function(row)
        return list(value) if isinstance(value, Iterator) else value
    except DatabaseError:
        raise
    except Exception as error:
        return error


def _savepoint() -> AbstractContextManager[Any]:
    """Keep a failed query from spoiling an open transaction. Outside one, atomic() might take SQLite's write lock."""
    connection = forum_connection()
    return transaction.atomic(connection.alias) if connection.in_atomic_block else nullcontext()
