"""Writes the staged records to the database, in one transaction."""

from contextlib import nullcontext

from django.utils import timezone

from postsfilter.db import counters
from postsfilter.db.connection import forum_connection, reserve_local_ids, write_transaction
from postsfilter.extensions.registry import registry
from postsfilter.models import Forum, Post, Topic
from postsfilter.sources.loader.db_tuning import background_gin_merge, bulk_settings, refresh_statistics, vacuum
from postsfilter.sources.loader.people import load_groups, load_members
from postsfilter.sources.loader.posts import load_posts
from postsfilter.sources.loader.preconditions import ImportOptions, check_import_allowed
from postsfilter.sources.loader.taxonomy import load_categories, load_tags
from postsfilter.sources.loader.topics import load_topics
from postsfilter.sources.records import FORUM_PERMISSIONS
from postsfilter.sources.staging import Staging
from postsfilter.text import index


def load(staging: Staging, options: ImportOptions) -> None:
    summary = staging.summary
    staging.finish()
    with background_gin_merge(), write_transaction(exclusive=True), bulk_settings():
        forum = check_import_allowed(staging, options)
        member_ids = load_members(staging)
        load_groups(staging, member_ids)
        load_categories(staging)
        tag_ids = load_tags(staging)
        retitled_topic_ids = load_topics(staging, member_ids, tag_ids)
        is_first_import = forum.imported_at is None
        with index.bulk_load() if is_first_import else nullcontext():
            changed_topic_ids = load_posts(staging, member_ids, retitled_topic_ids, is_first_import)
        counters.refresh(sorted(changed_topic_ids))
        for record_type in registry.record_types.values():
            record_type.load(staging.records(record_type.shape), summary)
        _update_forum(forum, staging)
        reserve_local_ids(forum_connection())
        summary.topics = Topic.objects.filter(imported=True, deleted=False).count()
        summary.posts = Post.objects.filter(imported=True, deleted=False, topic__deleted=False).count()
        if summary.changes:
            refresh_statistics()
    if summary.changes:
        vacuum()


def _update_forum(forum: Forum, staging: Staging) -> None:
    source = staging.forum
    settings = {
        "name": source.name or forum.name,
        "url": source.url or forum.url,
        **{name: getattr(source, name) for name in FORUM_PERMISSIONS},
    }
    if forum.imported_at and any(getattr(forum, name) != value for name, value in settings.items()):
        staging.summary.count("forum settings", "changed")
    times = {"as_of": staging.as_of, "exported_at": source.exported_at, "imported_at": timezone.now()}
    forum, _ = Forum.objects.update_or_create(pk=Forum.ID, defaults={**settings, **times, "is_demo": source.demo})
    staging.summary.audience = _describe_audience(forum)


def _describe_audience(forum: Forum) -> str:
    if not forum.requires_login:
        return "Anyone can read the forum's public categories. If it is private, set POSTSFILTER_LOGIN_REQUIRED."
    cause = "the source requires a login" if forum.login_required else "POSTSFILTER_LOGIN_REQUIRED is on"
    return f"Only those who are logged in can read the forum, as {cause}."
