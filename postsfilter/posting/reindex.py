"""Rebuilding everything that is derived from posts."""

from postsfilter.db import counters
from postsfilter.db.batches import iterate_rows
from postsfilter.db.connection import write_transaction
from postsfilter.models import Forum, Post, Topic
from postsfilter.text import index


def rebuild_index(language: str) -> None:
    """Rebuild the keyword index, stemmed in this language, and the topics' counters."""
    with write_transaction(exclusive=True):
        Forum.objects.update_or_create(pk=Forum.ID, defaults={"index_language": language})
        index.remove(None)
        index.refresh((row["id"] for row in iterate_rows(Post.objects.all())), keep_vectors=True)
        counters.refresh(row["id"] for row in iterate_rows(Topic.objects.all()))
