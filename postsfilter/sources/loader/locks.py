"""Locks the rows that a partial import may change.

Every partial import locks table after table, and each table's rows in order of id, so that two cannot deadlock.
A row that does not exist yet cannot be locked. If another writer adds it meanwhile, the import starts again.
"""

from collections.abc import Iterable, Iterator

from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.registry import registry
from postsfilter.models import Category, Group, Member, Mirrored, Post, Tag, TagChange, Topic, TopicTag
from postsfilter.sources import records
from postsfilter.sources.loader.context import ConcurrentChange, LoadContext
from postsfilter.sources.loader.people import find_replaced_system_members
from postsfilter.sources.loader.taxonomy import find_replaced_tags
from postsfilter.sources.staging import Staging

# PostgreSQL's codes for a duplicate key and a deadlock.
_CONFLICT_STATES = ("23505", "40P01")
_RECORD_CLASSES: dict[type[Mirrored], type] = {
    Member: records.MemberRecord,
    Group: records.GroupRecord,
    Category: records.CategoryRecord,
    Tag: records.TagRecord,
}


def lock_affected_rows(context: LoadContext) -> None:
    for model, record_class in _RECORD_CLASSES.items():
        _lock(context, model, _named_ids(context.staging, record_class))
    # A topic's lock stands for its posts and tags too.
    _lock(context, Topic, _find_affected_topics(context.staging))


def is_conflict(error: Exception) -> bool:
    """Whether another writer may have caused this error, so that a new attempt can succeed."""
    return isinstance(error, ConcurrentChange) or getattr(error.__cause__, "sqlstate", None) in _CONFLICT_STATES


def _lock(context: LoadContext, model: type[Mirrored], ids: Iterable[int]) -> None:
    # This weaker lock does not hold up writers that only refer to the row.
    rows = model._base_manager.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True)
    for batch in batched(sorted(set(ids))):
        context.locked_ids[model].update(rows.filter(in_ids("id", batch)))


def _named_ids(staging: Staging, record_class: type) -> set[int]:
    return staging.ids(record_class) | staging.deleted_ids(record_class)


def _find_affected_topics(staging: Staging) -> Iterator[int]:
    yield from _named_ids(staging, records.TopicRecord)
    yield from staging.topic_ids_of_posts()
    post_ids = _named_ids(staging, records.PostRecord)
    for record_type in registry.record_types.values():
        plugin_records: Iterable[object] = staging.records(record_type.shape) if record_type.apply else ()
        for record in plugin_records:
            if isinstance(topic_id := getattr(record, "topic", None), int):
                yield topic_id
            if isinstance(post_id := getattr(record, "post", None), int):
                post_ids.add(post_id)
    for batch in batched(post_ids):
        yield from Post.objects.filter(in_ids("id", batch)).values_list("topic_id", flat=True)
    for member_id in find_replaced_system_members(staging):
        yield from Topic.objects.filter(author_id=member_id).values_list("id", flat=True)
        yield from Post.objects.filter(author_id=member_id).values_list("topic_id", flat=True)
    for tag_id in find_replaced_tags(staging, list(staging.records(records.TagRecord))):
        for links in (TopicTag.objects, TagChange.objects):
            yield from links.filter(tag_id=tag_id).values_list("topic_id", flat=True)
