"""The signals that connect this project's apps."""

from django.dispatch import Signal

# Argument: `post`, which was written on this site. It is sent inside the writing transaction, so what a receiver
# stores is committed or rolled back with it.
post_created = Signal()
# Argument: `post_ids`, of imported posts whose text has a workflow's marker, which anyone may have typed. It is sent
# inside the import's transaction, for a first import too.
marked_posts_imported = Signal()

# Argument: `events`, one batch of a write's events at a time. It is sent after the commit, by the process that wrote.
changes_committed = Signal()

# Arguments: `row` and `update_fields`. Each receiver returns a context manager, inside which the row is saved.
row_saving = Signal()

# Argument: `guardian`, who will read the queries' labels. Each receiver returns its app's `StoredQuery` objects.
collect_stored_queries = Signal()

# Argument: `registry`. It is sent before any plugin loads, and perhaps before the receiver's app is ready.
register_built_ins = Signal()
# Argument: `forum`, a HostForum that has just been registered.
host_forum_added = Signal()
