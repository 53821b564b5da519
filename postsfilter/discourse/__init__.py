"""A live Discourse forum: the connection to it, the one HTTP client, and the sync that keeps the mirror current."""

from postsfilter.discourse.budget import Priority
from postsfilter.discourse.client import Client
from postsfilter.discourse.connection import Connection, get_connection
from postsfilter.discourse.errors import DiscourseError, Refused, Unavailable
from postsfilter.discourse.status import SyncStatus, get_status, is_connected
from postsfilter.discourse.sync import holding_topic, refresh_topic, sync_discourse
from postsfilter.discourse.writes import (
    Target,
    Writer,
    change_tags,
    check_limits,
    create_post,
    find_changed_tags,
    find_post,
    marker_keys,
    read_topic,
)
