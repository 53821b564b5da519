"""Decides whether a source may be imported over the forum that the database holds."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter.db.batches import batched, iterate_rows
from postsfilter.db.expressions import in_ids
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post, TagChange, Topic
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader.deletion import delete_forum
from postsfilter.sources.records import PostRecord, TopicRecord
from postsfilter.sources.staging import Staging

_TOPICS_COMPARED = 5_000
# A forum of up to this many posts may lose any share of them without a flag.
_MAX_UNGUARDED_POSTS = 1_000
_POSTS_PER_BATCH = 5_000


@dataclass(frozen=True)
class ImportOptions:
    replace: bool = False
    same_forum: bool = False
    allow_older: bool = False
    allow_removals: bool = False
    only_if_empty: bool = False
    partial: bool = False
    dry_run: bool = False
    origin: str = "import"
    # Log no event and start no workflow, as these changes are one part of a first load.
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.partial and self.replace:
            raise SourceError("--partial keeps the forum and --replace deletes it, so they cannot be combined.")


def check_import_allowed(staging: Staging, options: ImportOptions) -> Forum:
    """Return the forum to import into, or raise SourceError. A forum that is being replaced is deleted first."""
    forum = Forum.load()
    if options.partial:
        if staging.describes_forum and not options.same_forum and not _is_part_of_forum(forum, staging):
            raise SourceError(
                f"This database mirrors {forum}, and the forum record in {staging.summary.source} is of a different"
                " forum. If it is the same forum after all, add --same-forum or leave that record out."
            )
        return forum
    is_unused_demo = forum.is_demo and not _count_local_changes()
    if options.only_if_empty and not is_unused_demo and (forum.imported_at or Post.objects.exists()):
        raise SourceError(f"This database holds {forum} already. Set POSTSFILTER_HOME to a new folder.")
    # Partial imports may have filled a database that has had no full one.
    if forum.imported_at is None and not _imported_topics().exists():
        return forum
    if not is_unused_demo and (options.same_forum or _is_same_forum(forum, staging)):
        if not options.allow_removals:
            _refuse_mass_removal(staging)
        if not options.allow_older:
            _refuse_older(forum, staging)
        return forum
    if not (is_unused_demo or options.replace):
        lost = f", and the {count:,} posts and changes made here" if (count := _count_local_changes()) else ""
        raise SourceError(
            f"This database mirrors {forum}, and {staging.summary.source} is a different forum."
            f" Add --replace to delete the old forum{lost}; logins and saved filters stay."
            " If it is the same forum after all, add --same-forum. If it holds only changes, add --partial."
        )
    staging.summary.replaced = str(forum)
    delete_forum()
    return Forum(pk=Forum.ID)


def _count_local_changes() -> int:
    changed = Q(local_fields__isnull=False)
    posts = Post.objects.filter(changed | Q(imported=False) | Q(id__gte=FIRST_LOCAL_ID))
    return posts.count() + Topic.objects.filter(changed).count() + TagChange.objects.count()


def _imported_topics() -> QuerySet[Topic]:
    return Topic.objects.filter(imported=True, id__lt=FIRST_LOCAL_ID)


def _is_part_of_forum(forum: Forum, staging: Staging) -> bool:
    """Changes may share no topic with the database, so they are refused only if there is a sign of another forum."""
    return (staging.forum.demo or not forum.is_demo) and _compare_forums(forum, staging) is not False


def _is_same_forum(forum: Forum, staging: Staging) -> bool:
    is_same = _compare_forums(forum, staging)
    return not _imported_topics().exists() if is_same is None else is_same


def _compare_forums(forum: Forum, staging: Staging) -> bool | None:
    """Compare URLs if both have one, and else topics: no two forums create the same topic id in the same second.

    Return None if there is nothing to compare.
    """
    if forum.url and staging.forum.url:
        return _normalise_url(forum.url) == _normalise_url(staging.forum.url)
    sample = {topic.id: topic for topic in islice(staging.records(TopicRecord), _TOPICS_COMPARED)}
    shared = _imported_topics().filter(in_ids("id", sample)).values_list("id", "created_at")
    matches = [abs((sample[topic_id].created_at - stored).total_seconds()) < 1 for topic_id, stored in shared]
    return 2 * sum(matches) >= len(matches) if matches else None


def _normalise_url(url: str) -> str:
    return url.strip().lower().split("://")[-1].rstrip("/")


def _refuse_mass_removal(staging: Staging) -> None:
    posts = Post.objects.filter(deleted=False, topic__deleted=False)
    total, kept = posts.count(), 0
    if total <= _MAX_UNGUARDED_POSTS:
        return
    for batch in batched(iterate_rows(posts, "topic_id", size=_POSTS_PER_BATCH), _POSTS_PER_BATCH):
        kept += len(staging.live_ids(PostRecord, (row["id"] for row in batch if row["id"] < FIRST_LOCAL_ID)))
        # A local post stays for as long as its topic does.
        topic_ids = [row["topic_id"] for row in batch if row["id"] >= FIRST_LOCAL_ID]
        live_topic_ids = staging.live_ids(TopicRecord, topic_ids)
        kept += sum(topic_id >= FIRST_LOCAL_ID or topic_id in live_topic_ids for topic_id in topic_ids)
        if 2 * kept >= total:
            return
    raise SourceError(
        f"Importing {staging.summary.source} would remove {total - kept:,} of the forum's {total:,} posts."
        " If it holds only changes, add --partial. If those posts are really gone, add --allow-removals."
    )


def _find_latest_event(forum: Forum) -> datetime | None:
    """Return the time of the latest event that any import has brought.

    It is read from the rows, because partial imports would all wait for the forum's row if they kept the time there.
    """
    now = timezone.now()
    posts = Post.objects.filter(imported=True, id__lt=FIRST_LOCAL_ID, deleted=False, topic__deleted=False)
    times = [forum.as_of]
    for rows, column in (
        (_imported_topics().filter(deleted=False), "created_at"),
        (posts, "created_at"),
        (posts.filter(local_fields__isnull=True), "updated_at"),
    ):
        bounds = {f"{column}__lte": now} | ({f"{column}__gt": forum.as_of} if forum.as_of else {})
        times += rows.filter(**bounds).order_by(f"-{column}").values_list(column, flat=True)[:1]
    return max(filter(None, times), default=None)


def _refuse_older(forum: Forum, staging: Staging) -> None:
    last, incoming = _find_latest_event(forum), max(filter(None, (staging.as_of, staging.captured_at)), default=None)
    # Withdrawing a permission leaves no event, so sources with the same last event are compared by export time.
    if forum.exported_at and staging.forum.exported_at and last == staging.as_of:
        last, incoming = forum.exported_at, staging.forum.exported_at
    if last and (incoming is None or incoming < last):
        ends = f"ends at {incoming:%Y-%m-%d %H:%M:%S} UTC" if incoming else "holds no post"
        raise SourceError(
            f"{staging.summary.source} is older than the last import: it {ends}, and that one at"
            f" {last:%Y-%m-%d %H:%M:%S} UTC. Importing it would mark newer posts deleted and bring back old"
            " permissions. Add --allow-older to do so, or --partial if it holds only changes."
        )
