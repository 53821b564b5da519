"""Every write to the forum. Each checks permissions, logs its events and updates derived data, in one transaction.

They raise `NotFound` for what the actor cannot see, `NotAllowed` for what they may not change, and `InvalidInput`.
"""

# A name imported "as" itself is for this project's other apps. Only `__all__` is public.
from postsfilter.posting.actions import forget_local_fields as forget_local_fields
from postsfilter.posting.actions import forget_local_tags as forget_local_tags
from postsfilter.posting.actions import perform as perform
from postsfilter.posting.actions import read_state as read_state
from postsfilter.posting.bulk_tagging import tag_result as tag_result
from postsfilter.posting.bulk_tagging import tag_topics as tag_topics
from postsfilter.posting.moderation import archive_topic, move_topic, relist_topic, unarchive_topic, unlist_topic
from postsfilter.posting.posts import (
    close_topic,
    create_topic,
    delete_post,
    edit_post,
    reopen_topic,
    reply,
    set_hidden,
    set_likes,
    tag_topic,
)
from postsfilter.posting.posts import find_category as find_category

__all__ = [
    "archive_topic",
    "close_topic",
    "create_topic",
    "delete_post",
    "edit_post",
    "move_topic",
    "relist_topic",
    "reopen_topic",
    "reply",
    "set_hidden",
    "set_likes",
    "tag_topic",
    "unarchive_topic",
    "unlist_topic",
]
