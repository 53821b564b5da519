"""`sync`: the first load of a host's models, and the pass that catches what no signal announced."""

import heapq
import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import groupby

from postsfilter.db.batches import batched
from postsfilter.extensions.host import HOST_SOURCE, HostForum
from postsfilter.extensions.summary import Summary
from postsfilter.host import comparing
from postsfilter.host.kinds import MEMBERS, POSTS, SMALL_KINDS, TAGS, TOPICS, Kind
from postsfilter.host.logins import find_wrong_links
from postsfilter.host.reading import ROWS_PER_BATCH, HostReader, iterate_ids
from postsfilter.host.records import Problems
from postsfilter.host.updating import ORIGIN, Comparison, Updater, as_line, is_mirror_of_host, updating
from postsfilter.host.validation import get_host_forum
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import run_import
from postsfilter.sources.loader import ImportOptions
from postsfilter.sources.staging import Staging

logger = logging.getLogger("postsfilter.host")

SOURCE_NAME = "the project's models"
STALE_WARNING = "Until a sync succeeds, PostsFilter may show posts that were deleted, or to readers who lost access."


def sync_host_forum(*, replace: bool = False, same_forum: bool = False) -> Summary:
    """Bring the mirror up to date with the declared models. The flags are `import_forum`'s, for the first sync."""
    forum = get_host_forum()
    if is_mirror_of_host():
        summary = Summary(source=SOURCE_NAME)
    else:
        options = ImportOptions(replace=replace, same_forum=same_forum, allow_older=True, origin=ORIGIN)
        summary = run_import(partial(_read_everything, forum), options)
    # After a first load, the pass links the logins and catches what was written meanwhile.
    _Pass(forum, Problems(summary), summary).run()
    summary.topics = comparing.mirrored(TOPICS).filter(deleted=False).count()
    summary.posts = comparing.mirrored(POSTS).filter(deleted=False).count()
    return summary


def catch_up() -> None:
    """The periodic task. The first load takes the forum's lock, so it is left for a person to start."""
    if is_mirror_of_host():
        sync_host_forum()


def _read_everything(forum: HostForum, staging: Staging) -> None:
    staging.summary.source, staging.live_source = SOURCE_NAME, HOST_SOURCE
    # The pass that follows meets the same problems, and reports them.
    reader = HostReader(forum, Problems(None))
    staging.add_record(as_line("forum", reader.settings()))
    for ids in batched(reader.ids(MEMBERS)):
        for member in reader.members(ids).values():
            staging.add_record(as_line("member", member))
    for kind in SMALL_KINDS:
        for record in reader.small_kind(kind).values():
            staging.add_record(as_line(kind.name, record))
    for ids in batched(reader.ids(TOPICS), ROWS_PER_BATCH):
        topics = reader.topics(ids)
        for topic in topics.values():
            topic.tags = reader.merged_tag_ids(topic.tags)
            staging.add_record(as_line("topic", topic))
        places = reader.places(topics)
        for post_ids in batched(places, ROWS_PER_BATCH):
            posts = reader.posts(post_ids, places)
            # A post that has moved while the forum was read is met twice.
            for post_id in posts.keys() - staging.ids(POSTS.record_class, posts):
                staging.add_record(as_line("post", posts[post_id]))


class _Pass:
    """Compares every row without a lock. Only the rows that differ are read again and written, a batch at a time."""

    def __init__(self, forum: HostForum, problems: Problems, summary: Summary) -> None:
        self._reader = HostReader(forum, problems)
        self._comparison = Comparison(self._reader)
        self._updating: Callable[[], AbstractContextManager[Updater]] = partial(updating, forum, problems, summary)
        self._errors: list[Exception] = []

    def run(self) -> None:
        self._attempt(self._sync_permissions)
        self._attempt(self._sync_in_batches, MEMBERS, self._sync_members)
        self._attempt(self._sync_in_batches, TOPICS, self._sync_topics)
        if self._errors:
            error = self._errors[0]
            raise SourceError(f"Part of the sync failed: {type(error).__name__}: {error}\n{STALE_WARNING}") from error

    def _attempt(self, step: Callable[..., None], *arguments: object) -> None:
        """Go on after a failure, because a later step may be the one that withdraws a permission."""
        try:
            step(*arguments)
        except Exception as error:
            if not self._errors:
                logger.critical("The mirror could not follow the project's models. %s", STALE_WARNING, exc_info=True)
                self._errors.append(error)

    def _sync_in_batches(self, kind: Kind, sync: Callable[[list[int]], None]) -> None:
        for ids in batched(self._all_ids(kind), ROWS_PER_BATCH):
            self._attempt(sync, ids)

    def _all_ids(self, kind: Kind) -> Iterator[int]:
        merged = heapq.merge(self._reader.ids(kind), iterate_ids(comparing.mirrored(kind)))
        return (pk for pk, _ in groupby(merged))

    def _sync_permissions(self) -> None:
        stale = [kind for kind in SMALL_KINDS if self._comparison.small_kind(kind)]
        if stale or comparing.have_settings_changed(self._reader.settings()):
            with self._updating() as updater:
                updater.update_permissions(with_tags=TAGS in stale)

    def _sync_members(self, ids: list[int]) -> None:
        changes = self._comparison.members(ids)
        if stale := changes.keys() | find_wrong_links(self._comparison.wanted_logins(ids)):
            with self._updating() as updater:
                updater.update_members(stale)
                # A member who is new to the mirror was left out of its groups.
                if any(record is not None for record in changes.values()):
                    updater.update_permissions(with_tags=False)

    def _sync_topics(self, ids: list[int]) -> None:
        if stale := self._comparison.topics(ids):
            with self._updating() as updater:
                updater.update_topics(stale)
        places = self._comparison.places(ids)
        for post_ids in batched(places | comparing.stored_places(ids), ROWS_PER_BATCH):
            if stale := self._comparison.posts(post_ids, places):
                with self._updating() as updater:
                    updater.update_posts(stale)
