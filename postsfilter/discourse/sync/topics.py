"""Reads lists of topics, and turns topics into records."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from postsfilter.db.expressions import in_ids
from postsfilter.discourse.errors import Refused
from postsfilter.discourse.sync import answers, categories, counters, members, pending, plugin_rows, stored, tags
from postsfilter.discourse.sync.answers import parse, part
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.session import Record, Session, note_seen
from postsfilter.language.names import fold
from postsfilter.models import RemoteTopic, Topic, TopicTag
from postsfilter.sources.discourse.converter import MIRRORED_ARCHETYPES

PAGE_SIZE = 100
# Older versions ignore `per_page`, and give this many.
IDS_PER_REQUEST = 30

_STORED_FIELDS = (
    *("title", "slug", "created_at", "category", "author", "kind", "closed", "archived", "listed"),
    "view_count",
)


class Page(NamedTuple):
    topics: list[answers.Topic]
    has_more: bool

    @property
    def oldest_bump(self) -> datetime | None:
        """Pinned topics come first whatever their age, so they say nothing of how far the list has come."""
        unpinned = (topic for topic in self.topics if not (topic.pinned or topic.pinned_globally))
        return min((topic.bumped_at for topic in unpinned if topic.bumped_at), default=None)


def lists(session: Session) -> list[dict[str, Any]]:
    """Return the parameters of the main list, and of each list of a category that it leaves out."""
    return [{}, *({"category": pk, "no_subcategories": "true"} for pk in session.state.unlisted_category_ids)]


def read_page(session: Session, params: dict[str, Any], page: int = 0) -> Page:
    """Read one page of a list, by latest bump, and store its topics without their posts."""
    asked_at = timezone.now()
    try:
        answer = session.client.get("/latest.json", {**params, "per_page": PAGE_SIZE, "page": page})
    except Refused as error:
        # A list ends at page 2,000, or wherever the forum has set that. Older topics are asked for by id.
        if page and error.status == 400:
            return Page([], has_more=False)
        raise
    listed = parse(answer, list[answers.Topic], "topic_list", "topics")
    rows = {topic.id: row for topic, row in zip(listed, part(answer, "topic_list", "topics"), strict=True)}
    topics = [
        topic for topic in {topic.id: topic for topic in listed}.values() if topic.archetype in MIRRORED_ARCHETYPES
    ]
    read_references(session, topics)
    with session.writing():
        newer = session.newer_ids("topic", asked_at, rows)
        current = [topic for topic in topics if topic.id not in newer]
        note_seen("topic", _find_changed_audience(current), asked_at)
        starters = {topic.posters[0].user_id for topic in current if topic.posters}
        people = [person for person in parse(answer.get("users", []), list[answers.Person]) if person.id in starters]
        session.apply(members.build_records(session, asked_at, people) + build_records(session, current, is_list=True))
        session.apply(plugin_rows.build_records(session, topics=[rows[topic.id] for topic in current]))
        counters.store_listed(current, {topic.id: plugin_rows.digest(rows[topic.id]) for topic in current})
        note_seen("topic", rows)
    return Page(topics, bool(listed and answer["topic_list"].get("more_topics_url")))


def _find_changed_audience(listed: Sequence[answers.Topic]) -> list[int]:
    """Return the topics that were moved, listed or unlisted. An older answer still on its way must not undo that."""
    now = {topic.id: (topic.category_id, topic.visible) for topic in listed}
    rows = stored.live(Topic, now).values_list("id", "category_id", "listed")
    return [pk for pk, category_id, is_listed in rows if now[pk] != (category_id, is_listed)]


def read_listed(session: Session, ids: Collection[int]) -> set[int]:
    """Ask the main list for up to IDS_PER_REQUEST topics, and return those that it does not have."""
    page = read_page(session, {"topic_ids": ",".join(map(str, sorted(ids)))})
    return set(ids) - {topic.id for topic in page.topics}


def read_references(session: Session, topics: Sequence[answers.Topic]) -> None:
    """Read the categories and tags that the mirror lacks, as a topic must not arrive before their permissions."""
    categories.read_unknown(session, {topic.category_id for topic in topics})
    names = {fold(name) for topic in topics for name in answers.tag_names(topic.tags or [])}
    if unknown := names - tags.find_ids(names).keys() - session.unknown_tags:
        tags.read_tags(session)
        session.unknown_tags |= unknown


def stored_records(ids: Collection[int]) -> dict[int, Record]:
    rows: Any = stored.live(Topic, ids).values("id", *_STORED_FIELDS)
    records = {row["id"]: {"type": "topic", "tags": [], **row} for row in rows}
    links = TopicTag.objects.filter(in_ids("topic_id", records), tag__imported=True)
    for topic_id, tag_id in links.values_list("topic_id", "tag_id"):
        records[topic_id]["tags"].append(tag_id)
    return records


def keep_precision(given: datetime, old: datetime | None) -> datetime:
    """A backup has microseconds and the API milliseconds, and that difference is no change."""
    return old if old and abs(given - old) < timedelta(milliseconds=1) else given


def build_records(session: Session, topics: Sequence[answers.Topic], *, is_list: bool = False) -> list[Record]:
    before = stored_records([topic.id for topic in topics])
    tag_ids = tags.find_ids(name for topic in topics for name in answers.tag_names(topic.tags or []))
    draft_categories, records = session.settings.ids("shared_drafts_category"), []
    for topic in topics:
        old = before.get(topic.id, {})
        is_draft = topic.is_shared_draft or topic.category_id in draft_categories
        if is_list and not is_draft and old.get("kind") == Topic.Kind.DRAFT:
            # A list does not mark drafts, so only the topic's own answer can publish one.
            is_draft = True
            pending.add(Kind.TOPIC, [topic.id])
        # A list names the starter first, unless that account is deleted. The first post settles it.
        starter = old["author"] if old else next((poster.user_id for poster in topic.posters), None)
        keys = map(fold, answers.tag_names(topic.tags or []))
        fields = {
            "title": topic.title,
            "slug": topic.slug,
            "created_at": keep_precision(topic.created_at, old.get("created_at")),
            "category": topic.category_id,
            "author": starter if is_list else topic.user_id,
            "kind": "draft" if is_draft else "regular",
            "closed": topic.closed,
            "archived": topic.archived,
            "listed": topic.visible,
            "view_count": old.get("view_count") if topic.views is None else max(topic.views, 0),
            "tags": old.get("tags") if topic.tags is None else [tag_ids[key] for key in keys if key in tag_ids],
        }
        records.append({"type": "topic", "id": topic.id, **fields})
    return records


def withhold(session: Session, ids: Collection[int]) -> None:
    """Hide topics from everyone, as a private message is, until an answer shows them. Call it inside `writing`."""
    session.apply(record | {"kind": Topic.Kind.MESSAGE.value} for record in stored_records(ids).values())


def handle_vanished(session: Session, ids: Iterable[int], since: datetime) -> None:
    """Queue a direct request for topics that no list has. Those that used to be listed are private until then."""
    with session.writing():
        missing = set(ids) - session.newer_ids("topic", since)
        never_listed = RemoteTopic.objects.filter(in_ids("id", missing), is_in_lists=False)
        withhold(session, missing - set(never_listed.values_list("id", flat=True)))
        RemoteTopic.objects.filter(in_ids("id", missing)).update(is_in_lists=False)
        pending.add(Kind.TOPIC, missing)
