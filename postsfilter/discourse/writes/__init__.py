"""Writing to the forum. Discourse has no idempotency key, so each write has a way to tell whether it has been made."""

from postsfilter.discourse.writes.limits import check_limits
from postsfilter.discourse.writes.posts import create_post, find_post, marker_keys
from postsfilter.discourse.writes.tags import change_tags, find_changed_tags
from postsfilter.discourse.writes.target import Target, read_topic
from postsfilter.discourse.writes.writer import Writer
