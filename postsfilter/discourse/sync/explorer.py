"""The steps of a walk through Data Explorer. Its rows go through the converter that reads backups."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Struct
from msgspec.structs import asdict

from postsfilter.changes import muted, recording
from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.discourse.sync import categories, counters, members, pending, stored, tags, topics
from postsfilter.discourse.sync.cursor import Cursor
from postsfilter.discourse.sync.explorer_queries import Explorer, Row
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Record, Session, note_seen
from postsfilter.extensions.registry import registry
from postsfilter.language.names import fold
from postsfilter.models import Member, Post, Topic
from postsfilter.sources import records
from postsfilter.sources.discourse.converter import COLUMNS, Converter
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

# Each is one transaction, during which other writers wait on SQLite.
_ROWS_PER_WRITE = 1_000
_TAG_TABLES = ("tags", "tag_group_memberships", "category_tags", "category_tag_groups")
_TABLES = ("users", "topics", "topic_tags", "shared_drafts", "posts", *_TAG_TABLES)


def _plugin_columns() -> dict[str, set[str]]:
    with closing(Tables("discourse", {})) as tables:
        return tables.columns


def store_queries(session: Session, cursor: Cursor) -> None:
    wanted = _plugin_columns()
    for table in _TABLES:
        # The query itself leaves out staged users without a post.
        wanted.setdefault(table, set()).update(set(COLUMNS[table]) - {"staged"})
    Explorer(session.client, cursor).prepare(wanted)


def _convert(
    session: Session,
    rows: Mapping[str, Iterable[Row]],
    stage: Callable[[Converter], object],
    record_class: type[Struct],
) -> list[Record]:
    with closing(Tables("discourse", COLUMNS)) as tables, closing(Staging(is_partial=True)) as staging:
        _fill(session, tables, rows)
        stage(Converter(tables, staging, session.settings))
        type_name = record_class.__name__.removesuffix("Record").lower()
        return [{"type": type_name, **asdict(record)} for record in staging.records(record_class)]


def _fill(session: Session, tables: Tables, rows: Mapping[str, Iterable[Row]]) -> None:
    for table, values in rows.items():
        tables.declare(table, f"{session.state.url}, table {table}")
        for row in values:
            tables.add(table, row, 0)


def _next_page(session: Session, cursor: Cursor, table: str) -> tuple[list[Row], datetime, int | None]:
    """Return the table's next rows, when they were asked for, and the id that they lie below."""
    asked_at, before = timezone.now(), cursor.last
    rows = Explorer(session.client, cursor).fetch_page(table, before)
    cursor.last = _id(rows[-1]) if rows else None
    if rows and before is None:
        cursor.highest_id = _id(rows[0])
    return rows, asked_at, before


def _id(row: Row, column: str = "id") -> int:
    return int(str(row[column]))


def _absent(live: QuerySet[stored.Row], rows: list[Row], before: int | None) -> QuerySet[stored.Row]:
    """Return the stored rows that the page should have had. Each is then asked for directly, as a page can be short."""
    live = live if before is None else live.filter(pk__lt=before)
    return live.filter(pk__gt=_id(rows[-1])).exclude(in_ids("id", map(_id, rows))) if rows else live


def read_tags(session: Session, cursor: Cursor) -> bool:
    """Read the tags' synonyms and categories. Their readers are permissions, which each quick pass reads."""
    explorer = Explorer(session.client, cursor)
    rows = {table: list(explorer.fetch_all(table)) for table in _TAG_TABLES if explorer.has(table)}
    # Any tag in those rows is now in the mirror, unless only private messages use it.
    tags.read_tags(session)
    found = _convert(session, rows, Converter.stage_tags, records.TagRecord)
    with session.writing():
        ids, before = tags.find_ids(tag["name"] for tag in found), tags.stored_records()
        changes: dict[int, Record] = {}
        for tag in found:
            if (old := before.get(ids.get(fold(tag["name"]), 0))) and fold(old["name"]) == fold(tag["name"]):
                changes |= {
                    new["id"]: new for new in tags.build_detail_records(old, tag["synonyms"], tag["categories"])
                }
        session.apply(changes.values())
    keys = {_id(row): fold(str(row["name"])) for row in rows.get("tags", ())}
    ids = tags.find_ids(keys.values())
    cursor.tag_ids = {pk: ids[key] for pk, key in keys.items() if key in ids}
    return True


def read_members(session: Session, cursor: Cursor) -> bool:
    rows, asked_at, before = _next_page(session, cursor, "users")
    for batch in batched(rows, _ROWS_PER_WRITE):
        found = _convert(session, {"users": batch}, Converter.stage_people, records.MemberRecord)
        # Staff flags and suspensions are permissions, which a quick pass may have read since this page.
        fields = ("username", "name", "active", "trust_level")
        changes: dict[int, Record | None] = {row["id"]: {name: row[name] for name in fields} for row in found}
        with session.writing():
            session.apply(members.build_records(session, asked_at, (), changes))
            pending.add(Kind.MEMBER, (pk for pk in changes if pk < 0))
    pending.add(Kind.MEMBER, _absent(stored.live(Member), rows, before).values_list("pk", flat=True))
    return not rows


def read_topics(session: Session, cursor: Cursor) -> bool:
    rows, asked_at, before = _next_page(session, cursor, "topics")
    explorer = Explorer(session.client, cursor)
    related = {
        table: list(explorer.fetch_all(table, map(_id, rows)))
        for table in ("topic_tags", "shared_drafts")
        if rows and explorer.has(table)
    }
    found = _convert(session, {"topics": rows, **related}, lambda each: each.stage_topics({}), records.TopicRecord)
    categories.read_unknown(session, {topic["category"] for topic in found if not topic["deleted"]})
    for batch in batched(found, _ROWS_PER_WRITE):
        with session.writing():
            newer = session.newer_ids("topic", asked_at, [topic["id"] for topic in batch])
            current = [topic for topic in batch if topic["id"] not in newer]
            for topic in current:
                if not cursor.tag_ids.keys() >= set(topic["tags"]):
                    # A tag is newer than this walk.
                    pending.add(Kind.TOPIC, [topic["id"]])
                topic["tags"] = [cursor.tag_ids[pk] for pk in topic["tags"] if pk in cursor.tag_ids]
            session.apply(current)
            note_seen("topic", (topic["id"] for topic in current))
    for ids in batched(_absent(stored.shown_topics(), rows, before).values_list("pk", flat=True)):
        topics.handle_vanished(session, ids, asked_at)
    return not rows


def read_posts(session: Session, cursor: Cursor) -> bool:
    rows, asked_at, before = _next_page(session, cursor, "posts")
    for batch in batched(rows, _ROWS_PER_WRITE):
        found = _convert(session, {"posts": batch}, Converter.stage_posts, records.PostRecord)
        with session.writing():
            _store_posts(session, asked_at, batch, found)
    pending.add_stored_posts(_absent(stored.live(Post).filter(topic__deleted=False), rows, before))
    return not rows


def _store_posts(session: Session, asked_at: datetime, rows: list[Row], found: list[Record]) -> None:
    """A post whose topic or author is newer than this walk, or whose topic has been read since, is queued instead."""
    topic_ids = {_id(row, "topic_id") for row in rows}
    known_topics = set(Topic.objects.filter(in_ids("id", topic_ids)).values_list("pk", flat=True))
    known_topics -= session.newer_ids("topic", asked_at, topic_ids)
    author_ids = {post["author"] for post in found if post["author"] is not None}
    new_authors = author_ids - set(Member.objects.filter(in_ids("id", author_ids)).values_list("pk", flat=True))
    session.apply(post for post in found if post["topic"] in known_topics)
    deferred = (post for post in found if post["topic"] not in known_topics or post["author"] in new_authors)
    pending.add_posts((post["topic"], post["id"]) for post in deferred if not post["deleted"])
    highest: dict[int, int] = {}
    for row in rows:
        highest[_id(row, "topic_id")] = max(highest.get(_id(row, "topic_id"), 0), _id(row, "post_number"))
    counters.store_bulk_read(known_topics, highest)


def read_plugin_tables(session: Session, cursor: Cursor) -> bool:
    """Read the plugins' tables whole, and load their records as a full import does."""
    asked_at, explorer = timezone.now(), Explorer(session.client, cursor)
    with closing(Tables("discourse", {})) as tables, closing(Staging()) as staging:
        _fill(session, tables, {table: explorer.fetch_all(table) for table in tables.columns if explorer.has(table)})
        tables.stage_plugin_records(staging, session.state.url)
        with session.writing(), recording(origin=session.origin), muted(session.state.loaded_at is None):
            for record_type in registry.record_types.values():
                record_type.load(staging.records(record_type.shape), session.summary)
            pending.add(Kind.TOPIC, session.newer_ids("topic", asked_at))
    return True
