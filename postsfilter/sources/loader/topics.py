"""Loads topics and their tags."""

from collections import defaultdict
from collections.abc import Iterator

from postsfilter.changes import record, row_events
from postsfilter.content.validation import topic_slug
from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Event, TagChange, Topic, TopicTag
from postsfilter.sources.loader.context import LoadContext
from postsfilter.sources.loader.rows import Row, RowChanges, compare, mark_deleted, sync_rows
from postsfilter.sources.records import TopicRecord

# A topic's id and a tag's.
Links = set[tuple[int, int]]

_LOCAL_FIELDS = {"title", "slug", "closed", "close_reason", "archived", "listed", "deleted"}
_KINDS = set(Topic.Kind.values)
_CLOSE_REASONS = {*Topic.CloseReason.values, None}


def load_topics(context: LoadContext) -> None:
    summary = context.summary
    for batch in batched(context.staging.records(TopicRecord)):
        changes = compare(Topic, [_build_row(topic, context.member_ids, summary) for topic in batch], ["created_at"])
        for row in changes.added:
            row |= dict.fromkeys(("first_activity_at", "last_activity_at", "last_edit_at"), row["created_at"])
        changes.write(context)
        context.retitled_topic_ids |= {
            row["id"] for row in changes.changed if row["title"] != changes.stored[row["id"]]["title"]
        }
        imported = [topic for topic in batch if topic.id not in changes.local_ids]
        record(_build_events(changes, *_load_tags(imported, context.tag_ids, summary)))
    mark_deleted(Topic, TopicRecord, context)
    if context.is_partial:
        known_ids = context.staging.ids(TopicRecord) | {pk for pk in context.locked_ids[Topic] if pk < FIRST_LOCAL_ID}
        for absent_id in sorted(context.staging.topic_ids_of_posts() - known_ids):
            context.staging.refuse_posts_in(absent_id)


def _build_events(changes: RowChanges, old_links: Links, new_links: Links) -> Iterator[Event]:
    rows = {row["id"]: row for row in changes.added + changes.changed}
    if topic_ids := rows.keys() | {topic_id for topic_id, _ in old_links ^ new_links}:
        old_tags, new_tags = _group_by_topic(old_links), _group_by_topic(new_links)
        for topic_id in sorted(topic_ids):
            stored = changes.stored.get(topic_id)
            before = stored and {**stored, "tag_ids": old_tags[topic_id]}
            yield from row_events(Topic, before, {**rows.get(topic_id, {}), "tag_ids": new_tags[topic_id]})


def _group_by_topic(links: Links) -> defaultdict[int, list[int]]:
    tag_ids = defaultdict(list)
    for topic_id, tag_id in links:
        tag_ids[topic_id].append(tag_id)
    return tag_ids


def _build_row(topic: TopicRecord, member_ids: set[int], summary: Summary) -> Row:
    if topic.kind not in _KINDS:
        summary.note("topics of an unknown kind, made private")
        topic.kind = Topic.Kind.MESSAGE.value
    if topic.close_reason not in _CLOSE_REASONS:
        summary.note("unknown close reasons, left out")
        topic.close_reason = None
    return {
        "id": topic.id,
        "title": topic.title,
        "slug": topic.slug or topic_slug(topic.title),
        "category_id": topic.category,
        "author_id": topic.author if topic.author in member_ids else None,
        "kind": topic.kind,
        "closed": topic.closed,
        "archived": topic.archived,
        "close_reason": topic.close_reason,
        "listed": topic.listed,
        "deleted": topic.deleted,
        "view_count": topic.view_count,
        "created_at": topic.created_at,
        "local_fields": sorted(set(filter(_is_local_field, topic.local_fields))) or None,
    }


def _is_local_field(name: str) -> bool:
    return name in _LOCAL_FIELDS or name.startswith(Topic.MOVED_FROM)


def _load_tags(topics: list[TopicRecord], tag_ids: dict[int, int], summary: Summary) -> tuple[Links, Links]:
    """Store the source's tags with local changes on top, and return the links before and after.

    A local change that the source has made too is dropped.
    """
    in_batch = in_ids("topic_id", (topic.id for topic in topics))
    links = {(topic.id, tag_ids[tag]) for topic in topics for tag in topic.tags if tag in tag_ids}
    summary.note("uses of an absent tag, left out", sum(tag not in tag_ids for topic in topics for tag in topic.tags))
    changes = {
        (topic.id, tag_ids[tag]): added
        for topic in topics
        for added, tags in ((True, topic.added_tags), (False, topic.removed_tags))
        for tag in tags
        if tag in tag_ids
    }
    for topic_id, tag_id, added in TagChange.objects.filter(in_batch).values_list("topic_id", "tag_id", "added"):
        if added != ((topic_id, tag_id) in links) or (topic_id, tag_id) in changes:
            changes[topic_id, tag_id] = added
    final_links = {link for link in links | changes.keys() if changes.get(link, True)}
    gained, lost = sync_rows(TopicTag.objects.filter(in_batch), ["topic_id", "tag_id"], sorted(final_links), summary)
    kept_changes = ((*link, added) for link, added in changes.items())
    sync_rows(TagChange.objects.filter(in_batch), ["topic_id", "tag_id", "added"], kept_changes, Summary())
    return final_links - set(gained) | set(lost), final_links
