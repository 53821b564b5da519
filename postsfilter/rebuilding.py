"""Working out afresh all that is derived from posts."""

from postsfilter import counters
from postsfilter.batches import rows_by_id
from postsfilter.database import writing
from postsfilter.models import Forum, Post, Topic
from postsfilter.text import index


def rebuild(language: str) -> None:
    """The keyword index, stemmed in this language, and the topics' counters."""
    with writing(exclusive=True):
        Forum.objects.update_or_create(pk=Forum.ID, defaults={"index_language": language})
        index.remove(None)
        index.refresh(row["id"] for row in rows_by_id(Post.objects.all()))
        counters.refresh(row["id"] for row in rows_by_id(Topic.objects.all()))
