"""Keeps the mirror as current as the forum.

`passes` says what is read when. `access`, `members`, `groups`, `categories`, `tags`, `topics` and `posts` each read one
kind of object, `walks` and `explorer` go through the whole forum, and `session` is the one way into the mirror.
"""

SYNC_TASK, HINTS_TASK = "discourse_sync", "discourse_hints"
SECONDS_BETWEEN_SLICES = 0.1
