"""Archiving, unlisting and moving topics."""

from postsfilter.errors import InvalidInput
from postsfilter.models import Category, Topic
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.posting.posts import changing_topic, check_may_write_in, find_category


def archive_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    return _set_flag(guardian, topic, "archived", True, "archive a topic")


def unarchive_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    return _set_flag(guardian, topic, "archived", False, "take a topic from the archive")


def unlist_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    return _set_flag(guardian, topic, "listed", False, "unlist a topic")


def relist_topic(guardian: Guardian, topic: Topic | int) -> Topic:
    return _set_flag(guardian, topic, "listed", True, "list a topic again")


def move_topic(guardian: Guardian, topic: Topic | int, category: Category | int | str) -> Topic:
    """Move a topic. Imports leave it there until the source moves it too, perhaps to somewhere private."""
    with changing_topic(guardian, topic) as (guardian, topic):
        if not guardian.is_staff:
            raise permission_denied(guardian, "Only staff may move a topic.")
        if (category_id := find_category(guardian, category)) is None:
            raise InvalidInput("Name the category to move the topic to.")
        check_may_write_in(guardian, category_id)
        if category_id != topic.category_id:
            names = set(topic.local_fields or ())
            if topic.imported and not any(name.startswith(Topic.MOVED_FROM) for name in names):
                names.add(f"{Topic.MOVED_FROM}{topic.category_id}")
            topic.category_id = category_id
            topic.local_fields = sorted(names - {f"{Topic.MOVED_FROM}{category_id}"}) or None
            topic.save(update_fields=["category_id", "local_fields"])
        return topic


def _set_flag(guardian: Guardian, topic: Topic | int, name: str, value: bool, deed: str) -> Topic:
    with changing_topic(guardian, topic) as (guardian, topic):
        if not guardian.is_staff:
            raise permission_denied(guardian, f"Only staff may {deed}.")
        if getattr(topic, name) != value:
            setattr(topic, name, value)
            if topic.imported:
                # A second change restores the source's value, so the flag follows the source again.
                topic.local_fields = sorted({name}.symmetric_difference(topic.local_fields or ())) or None
            topic.save(update_fields=[name, "local_fields"])
        return topic
