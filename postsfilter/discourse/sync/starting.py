"""Makes the database a mirror of the live forum, if it may become one."""

from contextlib import closing

from django.utils import timezone

from postsfilter.changes import record, recording
from postsfilter.db.connection import write_transaction
from postsfilter.discourse.client import Client
from postsfilter.discourse.errors import DiscourseError, HoldsPrivatePosts
from postsfilter.discourse.status import DISCONNECTED_SOURCE, DISCOURSE_SOURCE, get_mirror_status
from postsfilter.discourse.sync import answers, stages, stored
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.session import ORIGIN, check_key, read_basics
from postsfilter.models import Event, Forum, PendingRead, RemoteTopic, Sighting, SyncState, Topic
from postsfilter.sources.loader.deletion import delete_forum
from postsfilter.sources.loader.preconditions import ImportOptions, check_import_allowed
from postsfilter.sources.records import TopicRecord
from postsfilter.sources.staging import Staging


def begin_sync(client: Client, *, replace: bool = False, same_forum: bool = False) -> SyncState:
    """Return the sync's state. If there is none for this address and kind of access, start a first load.

    This makes three requests at most. The flags are `import_forum`'s.
    """
    connection = client.connection
    is_public_only = not connection.api_key
    state = SyncState.objects.first() if get_mirror_status(Forum.load()) else None
    if state and (state.url, state.is_public_only) == (connection.url, is_public_only):
        Forum.objects.filter(live_source=DISCONNECTED_SOURCE).update(live_source=DISCOURSE_SOURCE)
        return state
    basics = read_basics(client)
    if not is_public_only:
        check_key(client)
    elif basics.get("login_required"):
        raise DiscourseError("The forum requires a login, so nothing of it is public. Give an API key.")
    oldest = client.get("/latest.json", {"order": "created", "ascending": "true"})
    with closing(Staging()) as sample, write_transaction(exclusive=True):
        sample.summary.source = sample.forum.url = connection.url
        for topic in parse(oldest, list[answers.Topic], "topic_list", "topics"):
            sample.add(TopicRecord, {"id": topic.id, "title": "", "created_at": topic.created_at}, connection.url)
        options = ImportOptions(replace=replace, same_forum=same_forum, allow_older=True, allow_removals=True)
        forum = check_import_allowed(sample, options)
        if is_public_only and stored.live(Topic).exists() and not (state and state.is_public_only):
            _drop_private_mirror(replace)
        return _reset(forum, connection.url, is_public_only, str(basics["title"]))


def _drop_private_mirror(replace: bool) -> None:
    if not replace:
        raise HoldsPrivatePosts(
            "This database may hold private posts of the forum, and without an API key they would all seem to be gone."
            " Give the key, or add --replace to delete them and mirror only what is public."
        )
    delete_forum()


def _reset(forum: Forum, url: str, is_public_only: bool, title: str) -> SyncState:
    before = get_mirror_status(Forum.load())
    for model in (SyncState, Sighting, RemoteTopic, PendingRead):
        model.objects.all().delete()
    forum.name, forum.url, forum.is_demo, forum.live_source = title, url, False, DISCOURSE_SOURCE
    forum.imported_at = timezone.now()
    forum.save()
    # What a visitor saw is no backup, nor is half a first load: some of the old posts are still to be read.
    if before is None or (before.is_complete and not before.is_public_only):
        stages.adopt_backup()
    with recording(origin=ORIGIN):
        record([Event(type="forum.imported")])
    return SyncState.objects.create(pk=SyncState.ID, url=url, is_public_only=is_public_only)
