"""Changing a topic's tags. The caller checks that the actor may change the topic."""

from collections.abc import Iterable

from postsfilter.content.validation import MAX_TAGS, clean_line
from postsfilter.db.connection import lock_names
from postsfilter.errors import InvalidInput
from postsfilter.filters.tags import find_tags
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.models import Tag, TagChange, Topic, TopicTag
from postsfilter.permissions.guardian import Guardian


def change_tags(
    guardian: Guardian, topic: Topic, add: Iterable[str], remove: Iterable[str], replace: Iterable[str] | None
) -> list[str]:
    """Change the tags, and return the names that the actor now sees. Tags that the actor cannot see are kept."""
    visible_tags = guardian.readable_tags().filter(topictag__topic=topic)
    before = set(visible_tags.values_list("id", flat=True))
    if replace is None:
        added = _resolve_tags(guardian, add, create=True)
        removed = _resolve_tags(guardian, remove, create=False)
        if added & removed:
            raise InvalidInput("A tag cannot be both added and removed.")
        after = (before | added) - removed
    else:
        after = _resolve_tags(guardian, replace, create=True)
    if len(after) > max(MAX_TAGS, len(before)):
        raise InvalidInput(f"A topic may have at most {MAX_TAGS} tags.")
    TopicTag.objects.filter(topic=topic, tag_id__in=before - after).delete()
    TopicTag.objects.bulk_create(TopicTag(topic=topic, tag_id=tag_id) for tag_id in after - before)
    for tag_id in before ^ after if topic.imported else ():
        TagChange.objects.update_or_create(topic=topic, tag_id=tag_id, defaults={"added": tag_id in after})
    return sorted(visible_tags.values_list("name", flat=True))


def _resolve_tags(guardian: Guardian, names: Iterable[str], create: bool) -> set[int]:
    if isinstance(names, str):
        raise InvalidInput("Give tags as a list of names.")
    names = list(names)
    if len(names) > MAX_TAGS:
        raise InvalidInput(f"At most {MAX_TAGS} tags can be given at once.")
    names = [clean_line("A tag", name) for name in names]
    ids = set()
    for name, matches in find_tags(names, guardian).items():
        # Only admins may create tags, because they see them all. Anyone else could discover a hidden tag by trying.
        if not matches and not (create and guardian.is_admin):
            raise InvalidInput(f"No tag is called {quote(name)}." + (" Only admins make new tags." if create else ""))
        ids |= matches or {_create_tag(name)}
    return ids


def _create_tag(name: str) -> int:
    if name == "*":
        raise InvalidInput("A tag cannot be called *, which means any tag.")
    lock_names()
    existing = Tag.objects.filter(key=fold(name), deleted=False).first()
    return (existing or Tag.objects.create(name=name)).pk
