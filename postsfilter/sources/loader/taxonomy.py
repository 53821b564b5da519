"""Loads categories and tags."""

from collections.abc import Iterator

from django.utils.text import slugify
from msgspec.structs import asdict

from postsfilter.changes import record, row_events
from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.language.names import fold
from postsfilter.models import FIRST_LOCAL_ID, Category, Event, Tag, TagChange, TagSynonym, Topic, TopicTag
from postsfilter.sources.loader.context import LoadContext
from postsfilter.sources.loader.rows import check_locked, mark_deleted, merge_row, sync_rows, upsert_rows
from postsfilter.sources.records import CategoryRecord, TagRecord, TopicRecord
from postsfilter.sources.staging import Staging


def load_categories(context: LoadContext) -> None:
    staging = context.staging
    categories = {category.id: category for category in staging.records(CategoryRecord)}
    parents = {category.id: category.parent for category in categories.values()}
    if context.is_partial:
        _add_stored_ancestors(parents)
    for category in categories.values():
        if _is_own_ancestor(category.id, parents):
            staging.summary.note("categories that are their own ancestor, made private")
            category.parent, category.readers, parents[category.id] = None, [], None
    rows = [asdict(category) for category in categories.values()]
    for row in rows:
        row["parent_id"] = row.pop("parent")
        row["slug"] = row["slug"] or slugify(row["name"], allow_unicode=True)
    upsert_rows(Category, rows, ["name"], context)
    mark_deleted(Category, CategoryRecord, context)

    # Who may read an absent category is unknown. Its placeholder is deleted and private, so only admins see in.
    referenced_ids = {topic.category for topic in staging.records(TopicRecord)}
    referenced_ids |= {category.parent for category in categories.values()}
    absent_ids = {pk for pk in referenced_ids if pk is not None} - categories.keys()
    for absent_id in sorted(absent_ids - context.find_stored(Category, absent_ids)):
        staging.summary.note("absent categories that are referred to, made private")
        placeholder = {"name": f"Category {absent_id}", "readers": [], "deleted": True, "imported": True}
        Category.objects.get_or_create(pk=absent_id, defaults=placeholder)


def _add_stored_ancestors(parents: dict[int, int | None]) -> None:
    while unknown_ids := {pk for pk in parents.values() if pk is not None} - parents.keys():
        stored = Category.objects.filter(in_ids("id", unknown_ids)).values_list("id", "parent_id")
        parents |= dict.fromkeys(unknown_ids) | dict(stored)


def _is_own_ancestor(category_id: int, parents: dict[int, int | None]) -> bool:
    seen, ancestor_id = set(), parents[category_id]
    while ancestor_id in parents and ancestor_id not in seen:
        seen.add(ancestor_id)
        ancestor_id = parents[ancestor_id]
    return category_id in seen


def load_tags(context: LoadContext) -> None:
    staging = context.staging
    tags = _merge_namesakes(context)
    rows = [{**asdict(tag), "key": fold(tag.name)} for tag in tags]
    for row in rows:
        del row["synonyms"]
    upsert_rows(Tag, rows, ["key"], context)
    merged_ids = {old_id: new_id for old_id, new_id in context.tag_ids.items() if old_id != new_id}
    for old_id, new_id in (find_replaced_tags(staging, tags) | merged_ids).items():
        _merge_tag(old_id, new_id, context)
    mark_deleted(Tag, TagRecord, context, keep=() if context.is_partial else _find_tags_used_locally())
    topics = staging.records(TopicRecord)
    referenced_ids = (pk for topic in topics for pk in (*topic.tags, *topic.added_tags, *topic.removed_tags))
    context.tag_ids |= {pk: pk for pk in context.find_stored(Tag, referenced_ids)}

    synonyms = ((tag.id, name, fold(name)) for tag in tags if tag.id < FIRST_LOCAL_ID for name in tag.synonyms)
    stored_synonyms = TagSynonym.objects.filter(tag_id__lt=FIRST_LOCAL_ID)
    if context.is_partial:
        stored_synonyms = stored_synonyms.filter(in_ids("tag_id", (tag.id for tag in tags)))
    sync_rows(stored_synonyms, ["tag_id", "name", "key"], synonyms, staging.summary)


def _merge_namesakes(context: LoadContext) -> list[TagRecord]:
    """Return the tags to store. A partial import keeps each one, because later changes may refer to any of them."""
    tags = []
    by_key: dict[str, TagRecord] = {}
    for tag in context.staging.records(TagRecord):
        first = tag if tag.deleted or context.is_partial else by_key.setdefault(fold(tag.name), tag)
        context.tag_ids[tag.id] = first.id
        if first is tag:
            tags.append(tag)
        else:
            context.summary.note("tags with another's name, merged")
            first.synonyms += tag.synonyms
            first.readers = _intersect_limits(first.readers, tag.readers)
            first.categories = _intersect_limits(first.categories, tag.categories)
    return tags


def find_replaced_tags(staging: Staging, tags: list[TagRecord]) -> dict[int, int]:
    """Map each stored tag that the source lacks, but whose name it uses for one of `tags`, to that tag's id."""
    live = [tag for tag in tags if not tag.deleted]
    ids_by_key = {fold(name): tag.id for tag in live for name in tag.synonyms}
    ids_by_key |= {fold(tag.name): tag.id for tag in reversed(live)}
    stored = Tag.objects.values_list("id", "key")
    if staging.is_partial:
        namesakes = (row for keys in batched(ids_by_key) for row in stored.filter(key__in=keys))
        candidates = [(pk, key) for pk, key in namesakes if pk >= FIRST_LOCAL_ID]
    else:
        candidates = list(stored)
    given_ids = {tag.id for tag in tags}
    return {pk: ids_by_key[key] for pk, key in candidates if key in ids_by_key and pk not in given_ids}


def _merge_tag(old_id: int, new_id: int, context: LoadContext) -> None:
    if old_tag := Tag.objects.filter(pk=old_id).values("name", "readers", "deleted").first():
        for topic_ids in batched(TopicTag.objects.filter(tag_id=old_id).values_list("topic_id", flat=True)):
            check_locked(context, Topic, ({"id": topic_id} for topic_id in topic_ids))
            record(_retagging_events(topic_ids, old_id, new_id))
        # The row goes, so the event keeps what the feed needs to tell who saw the tag.
        before, after = {**old_tag, "merged_into": None}, {**old_tag, "deleted": True, "merged_into": new_id}
        record([Event(type="tag.changed", subject_id=old_id, before=before, after=after)])
        merge_row(Tag, old_id, new_id)
        context.summary.count("tags", "merged")


def _retagging_events(topic_ids: list[int], old_id: int, new_id: int) -> Iterator[Event]:
    tags_by_topic: dict[int, set[int]] = {topic_id: set() for topic_id in topic_ids}
    for topic_id, tag_id in TopicTag.objects.filter(in_ids("topic_id", topic_ids)).values_list("topic_id", "tag_id"):
        tags_by_topic[topic_id].add(tag_id)
    for topic_id, tag_ids in tags_by_topic.items():
        yield from row_events(Topic, {"id": topic_id, "tag_ids": tag_ids}, {"tag_ids": tag_ids - {old_id} | {new_id}})


def _find_tags_used_locally() -> set[int]:
    return {
        *TagChange.objects.filter(added=True).values_list("tag_id", flat=True),
        *TopicTag.objects.filter(topic_id__gte=FIRST_LOCAL_ID).values_list("tag_id", flat=True),
    }


def _intersect_limits(first: list[int] | None, second: list[int] | None) -> list[int] | None:
    if first is None or second is None:
        return second if first is None else first
    return sorted(set(first) & set(second))
