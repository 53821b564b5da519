"""Loads topics and their tags."""

from postsfilter.content.validation import topic_slug
from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import TagChange, Topic, TopicTag
from postsfilter.sources.loader.rows import Row, compare, mark_missing_deleted, sync_rows
from postsfilter.sources.records import TopicRecord
from postsfilter.sources.staging import Staging

_LOCAL_FIELDS = {"title", "slug", "closed", "close_reason", "deleted"}
_KINDS = set(Topic.Kind.values)
_CLOSE_REASONS = {*Topic.CloseReason.values, None}


def load_topics(staging: Staging, member_ids: set[int], tag_ids: dict[int, int]) -> set[int]:
    """Load the topics, and return the ids of those whose title changed."""
    summary = staging.summary
    retitled_ids = set()
    for batch in batched(staging.records(TopicRecord)):
        changes = compare(Topic, [_build_row(topic, member_ids, summary) for topic in batch], ["created_at"])
        for row in changes.added:
            row |= dict.fromkeys(("first_activity_at", "last_activity_at", "last_edit_at"), row["created_at"])
        changes.write(summary)
        retitled_ids |= {row["id"] for row in changes.changed if row["title"] != changes.stored[row["id"]]["title"]}
        _load_tags([topic for topic in batch if topic.id not in changes.local_ids], tag_ids, summary)
    mark_missing_deleted(Topic, TopicRecord, staging)
    return retitled_ids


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
        "created_at": topic.created_at,
        "local_fields": sorted(_LOCAL_FIELDS.intersection(topic.local_fields)) or None,
    }


def _load_tags(topics: list[TopicRecord], tag_ids: dict[int, int], summary: Summary) -> None:
    """Store the source's tags with local changes on top. A local change that the source has made too is dropped."""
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
    sync_rows(TopicTag.objects.filter(in_batch), ["topic_id", "tag_id"], sorted(final_links), summary)
    kept_changes = ((*link, added) for link, added in changes.items())
    sync_rows(TagChange.objects.filter(in_batch), ["topic_id", "tag_id", "added"], kept_changes, Summary())
