"""Loads categories and tags."""

from django.utils.text import slugify
from msgspec.structs import asdict

from postsfilter.language.names import fold
from postsfilter.models import FIRST_LOCAL_ID, Category, Tag, TagChange, TagSynonym, TopicTag
from postsfilter.sources.loader.rows import mark_missing_deleted, merge_row, sync_rows, upsert_rows
from postsfilter.sources.records import CategoryRecord, TagRecord, TopicRecord
from postsfilter.sources.staging import Staging


def load_categories(staging: Staging) -> None:
    categories = {category.id: category for category in staging.records(CategoryRecord)}
    for category in categories.values():
        if _is_own_ancestor(category, categories):
            staging.summary.note("categories that are their own ancestor, made private")
            category.parent, category.readers = None, []
    rows = [asdict(category) for category in categories.values()]
    for row in rows:
        row["parent_id"] = row.pop("parent")
        row["slug"] = row["slug"] or slugify(row["name"], allow_unicode=True)
    upsert_rows(Category, rows, ["name"], staging.summary)
    mark_missing_deleted(Category, CategoryRecord, staging)

    # Who may read an absent category is unknown. Its placeholder is deleted and private, so only admins see in.
    referenced_ids = {topic.category for topic in staging.records(TopicRecord)}
    referenced_ids |= {category.parent for category in categories.values()}
    for absent_id in {pk for pk in referenced_ids if pk is not None} - categories.keys():
        staging.summary.note("absent categories that are referred to, made private")
        placeholder = {"name": f"Category {absent_id}", "readers": [], "deleted": True, "imported": True}
        Category.objects.get_or_create(pk=absent_id, defaults=placeholder)


def _is_own_ancestor(category: CategoryRecord, categories: dict[int, CategoryRecord]) -> bool:
    seen, ancestor_id = set(), category.parent
    while ancestor_id in categories and ancestor_id not in seen:
        seen.add(ancestor_id)
        ancestor_id = categories[ancestor_id].parent
    return category.id in seen


def load_tags(staging: Staging) -> dict[int, int]:
    """Load the tags, merging those of one name, and map each of the source's tag ids to its id in the database."""
    summary = staging.summary
    tags: dict[int, TagRecord] = {}
    by_key: dict[str, TagRecord] = {}
    stored_ids = {}
    for tag in staging.records(TagRecord):
        first = tag if tag.deleted else by_key.setdefault(fold(tag.name), tag)
        tags[first.id], stored_ids[tag.id] = first, first.id
        if first is not tag:
            summary.note("tags with another's name, merged")
            first.synonyms += tag.synonyms
            first.readers = _intersect_limits(first.readers, tag.readers)
            first.categories = _intersect_limits(first.categories, tag.categories)
    rows = [{**asdict(tag), "key": fold(tag.name)} for tag in tags.values()]
    for row in rows:
        del row["synonyms"]
    upsert_rows(Tag, rows, ["key"], summary)
    by_key = {fold(name): tag for tag in by_key.values() for name in tag.synonyms} | by_key
    for tag_id, key in list(Tag.objects.values_list("id", "key")):
        if tag_id not in tags and (tag_id in stored_ids or key in by_key):
            merge_row(Tag, tag_id, stored_ids.get(tag_id) or by_key[key].id)
            summary.count("tags", "merged")
    used_locally = {
        *TagChange.objects.filter(added=True).values_list("tag_id", flat=True),
        *TopicTag.objects.filter(topic_id__gte=FIRST_LOCAL_ID).values_list("tag_id", flat=True),
    }
    mark_missing_deleted(Tag, TagRecord, staging, keep=used_locally)
    synonyms = ((tag.id, name, fold(name)) for tag in tags.values() if tag.id < FIRST_LOCAL_ID for name in tag.synonyms)
    sync_rows(TagSynonym.objects.filter(tag_id__lt=FIRST_LOCAL_ID), ["tag_id", "name", "key"], synonyms, summary)
    return stored_ids


def _intersect_limits(first: list[int] | None, second: list[int] | None) -> list[int] | None:
    if first is None or second is None:
        return second if first is None else first
    return sorted(set(first) & set(second))
