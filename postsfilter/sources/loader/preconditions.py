"""Decides whether a source may be imported over the forum that the database holds."""

from dataclasses import dataclass
from itertools import islice

from django.db.models import Q

from postsfilter.db.expressions import in_ids
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post, TagChange, Topic
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader.deletion import delete_forum
from postsfilter.sources.records import TopicRecord
from postsfilter.sources.staging import Staging

_TOPICS_COMPARED = 5_000


@dataclass(frozen=True)
class ImportOptions:
    replace: bool = False
    same_forum: bool = False
    allow_older: bool = False
    only_if_empty: bool = False


def check_import_allowed(staging: Staging, options: ImportOptions) -> Forum:
    """Return the forum to import into, or raise SourceError. A forum that is being replaced is deleted first."""
    forum = Forum.load()
    is_unused_demo = forum.is_demo and not _count_local_changes()
    if options.only_if_empty and not is_unused_demo and (forum.imported_at or Post.objects.exists()):
        raise SourceError(f"This database holds {forum} already. Set POSTSFILTER_HOME to a new folder.")
    if forum.imported_at is None:
        return forum
    if not is_unused_demo and (options.same_forum or _is_same_forum(forum, staging)):
        if not options.allow_older:
            _refuse_older(forum, staging)
        return forum
    if not (is_unused_demo or options.replace):
        lost = f", and the {count:,} posts and changes made here" if (count := _count_local_changes()) else ""
        raise SourceError(
            f"This database mirrors {forum}, and {staging.summary.source} is a different forum."
            f" Add --replace to delete the old forum{lost}; logins and saved filters stay."
            " If it is the same forum after all, add --same-forum."
        )
    staging.summary.replaced = str(forum)
    delete_forum()
    return Forum(pk=Forum.ID)


def _count_local_changes() -> int:
    changed = Q(local_fields__isnull=False)
    posts = Post.objects.filter(changed | Q(imported=False) | Q(id__gte=FIRST_LOCAL_ID))
    return posts.count() + Topic.objects.filter(changed).count() + TagChange.objects.count()


def _is_same_forum(forum: Forum, staging: Staging) -> bool:
    """Compare URLs if both have one, and else topics: no two forums create the same topic id in the same second."""
    if forum.url and staging.forum.url:
        return _normalise_url(forum.url) == _normalise_url(staging.forum.url)
    imported = Topic.objects.filter(imported=True, id__lt=FIRST_LOCAL_ID)
    sample = {topic.id: topic for topic in islice(staging.records(TopicRecord), _TOPICS_COMPARED)}
    shared = imported.filter(in_ids("id", sample)).values_list("id", "created_at")
    matches = [abs((sample[topic_id].created_at - stored).total_seconds()) < 1 for topic_id, stored in shared]
    if matches:
        return 2 * sum(matches) >= len(matches)
    return not imported.exists()


def _normalise_url(url: str) -> str:
    return url.strip().lower().split("://")[-1].rstrip("/")


def _refuse_older(forum: Forum, staging: Staging) -> None:
    last, incoming = forum.as_of, max(filter(None, (staging.as_of, staging.captured_at)), default=None)
    # Withdrawing a permission leaves no event, so sources with the same last event are compared by export time.
    if forum.exported_at and staging.forum.exported_at and forum.as_of == staging.as_of:
        last, incoming = forum.exported_at, staging.forum.exported_at
    if last and (incoming is None or incoming < last):
        ends = f"ends at {incoming:%Y-%m-%d %H:%M:%S} UTC" if incoming else "holds no post"
        raise SourceError(
            f"{staging.summary.source} is older than the last import: it {ends}, and that one at"
            f" {last:%Y-%m-%d %H:%M:%S} UTC. Importing it would mark newer posts deleted and bring back old"
            " permissions. Add --allow-older to do so."
        )
