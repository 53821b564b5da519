"""Keeps the mirror as current as the forum.

`passes` says what is read when. `access`, `members`, `groups`, `categories`, `tags`, `topics` and `posts` each read one
kind of object, `walks` and `explorer` go through the whole forum, and `session` is the one way into the mirror.
"""

from postsfilter.discourse.sync.passes import register, sync_discourse
from postsfilter.discourse.sync.starting import begin_sync
from postsfilter.discourse.sync.write_back import holding_topic, refresh_topic
