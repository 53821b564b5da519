"""A live Discourse forum: the connection to it, the one HTTP client, and the sync that keeps the mirror current."""

from postsfilter.discourse.budget import Priority
from postsfilter.discourse.client import Client
from postsfilter.discourse.connection import Connection, get_connection
from postsfilter.discourse.errors import DiscourseError, Refused, Unavailable
from postsfilter.discourse.status import SyncStatus, get_status, is_connected
from postsfilter.discourse.syncing import holding_topic, refresh_topic, sync_discourse
from postsfilter.discourse.writes.limits import check_limits
from postsfilter.discourse.writes.posts import create_post, find_post, marker_keys
from postsfilter.discourse.writes.tags import change_tags, find_changed_tags
from postsfilter.discourse.writes.target import Target, read_topic
from postsfilter.discourse.writes.uploads import upload_picture
from postsfilter.discourse.writes.writer import Writer
