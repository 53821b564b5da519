"""Sent inside the writing transaction, so that what a receiver stores is kept or undone with it."""

from django.dispatch import Signal

# With `post`.
post_created = Signal()
# With `post_ids`, a batch at a time. Not for a forum's first import.
posts_imported = Signal()

# Sent with `guardian`, who is to be told. Each receiver returns the `StoredQuery`s of its app.
collect_stored_queries = Signal()
