"""Writes the staged records to the database, in one transaction."""

from collections.abc import Iterator
from contextlib import nullcontext

from django.db import DatabaseError, transaction

from postsfilter.changes import muted, record, recording
from postsfilter.db import counters
from postsfilter.db.connection import forum_connection, reserve_local_ids, write_transaction
from postsfilter.extensions.registry import registry
from postsfilter.models import Event, Forum, Post, Topic
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader.context import ConcurrentChange, LoadContext
from postsfilter.sources.loader.db_tuning import background_gin_merge, bulk_settings, refresh_statistics, vacuum
from postsfilter.sources.loader.locks import is_conflict, lock_affected_rows
from postsfilter.sources.loader.people import load_groups, load_members
from postsfilter.sources.loader.posts import load_posts
from postsfilter.sources.loader.preconditions import ImportOptions, check_import_allowed
from postsfilter.sources.loader.settings import load_settings
from postsfilter.sources.loader.taxonomy import load_categories, load_tags
from postsfilter.sources.loader.topics import load_topics
from postsfilter.sources.records import PostRecord, TopicRecord
from postsfilter.sources.staging import Staging
from postsfilter.text import index

_MAX_ATTEMPTS = 10


def load(staging: Staging, options: ImportOptions) -> None:
    staging.finish()
    staging.summary.is_dry_run = options.dry_run
    if staging.is_partial:
        _load_partial(staging, options)
    else:
        _load_full(staging, options)


def _load_full(staging: Staging, options: ImportOptions) -> None:
    summary = staging.summary
    with background_gin_merge(), write_transaction(exclusive=True):
        with bulk_settings():
            forum = check_import_allowed(staging, options)
            _write(LoadContext(staging, forum.imported_at is None, options.dry_run), forum, options.origin)
            summary.topics = Topic.objects.filter(imported=True, deleted=False).count()
            summary.posts = Post.objects.filter(imported=True, deleted=False, topic__deleted=False).count()
        if options.dry_run:
            # What follows would outlast a rollback.
            transaction.set_rollback(True, forum_connection().alias)
            return
        reserve_local_ids(forum_connection())
        if summary.changes:
            refresh_statistics()
    if summary.changes:
        vacuum()


def _load_partial(staging: Staging, options: ImportOptions) -> None:
    """Write the changes. Nothing here may lock, count or scan the whole forum."""
    summary, notes = staging.summary, staging.summary.notes.copy()
    summary.topics, summary.posts = staging.count(TopicRecord), staging.count(PostRecord)
    for _ in range(_MAX_ATTEMPTS):
        try:
            with write_transaction():
                context = LoadContext(staging, dry_run=options.dry_run, quiet=options.quiet)
                forum = check_import_allowed(staging, options)
                lock_affected_rows(context)
                _write(context, forum, options.origin)
                if options.dry_run:
                    transaction.set_rollback(True, forum_connection().alias)
            return
        except (ConcurrentChange, DatabaseError) as error:
            if not is_conflict(error):
                raise
            conflict = error
        summary.changes.clear()
        summary.notes = notes.copy()
    raise SourceError(f"These records clashed with other writes {_MAX_ATTEMPTS} times. Try again.") from conflict


def _write(context: LoadContext, forum: Forum, origin: str) -> None:
    with recording(origin=origin):
        with muted(not context.announces_changes):
            load_members(context)
            load_groups(context)
            load_categories(context)
            load_tags(context)
            load_topics(context)
            with index.bulk_load() if context.is_first_import else nullcontext():
                load_posts(context)
            counters.refresh(sorted(context.topic_ids_to_recount))
            _load_plugin_records(context.staging)
            load_settings(forum, context.staging)
        if context.is_first_import and not context.dry_run:
            record([Event(type="forum.imported")])


def _load_plugin_records(staging: Staging) -> None:
    for name, record_type in registry.record_types.items():
        records: Iterator[object] = staging.records(record_type.shape)
        if not staging.is_partial:
            record_type.load(records, staging.summary)
        elif number := staging.count(record_type.shape):
            if record_type.apply:
                record_type.apply(records, staging.summary)
            else:
                staging.summary.note(
                    f"{name} records, which their plugin takes only in a full import, left out", number
                )
