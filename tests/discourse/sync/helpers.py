import tempfile
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.test import Client
from django.utils import timezone

from postsfilter import Guardian, serialize_posts
from postsfilter.discourse import sync_discourse
from postsfilter.discourse.sync import passes
from postsfilter.models import Category, Member, SyncState, Tag
from postsfilter.sources import import_forum
from postsfilter.sources.loader.deletion import delete_forum
from postsfilter_assign.models import Assignment


def sync(**options):
    """A pass without the sweep, which the tests' high budget would otherwise let go round at once."""
    SyncState.objects.update(swept_until=timezone.now() + timedelta(days=1))
    return sync_discourse(**options)


def sweep(everything=False):
    """A pass in which the walk through the topics goes round, and perhaps the one through everything."""
    for state in SyncState.objects.all():
        if everything:
            state.walks["everything"] = None
        state.swept_until = timezone.now() - timedelta(days=1)
        state.save()
    return sync_discourse()


def deliver(webhooks):
    client = Client()
    for webhook in webhooks:
        assert webhook.deliver_with(client) == 200
    passes.read_hints()


def lines(server):
    return [f"{each.method} {each.path}?{each.query}".rstrip("?") for each in server.requests]


def seen(name="anonymous"):
    return set(Guardian.for_username(name).posts().values_list("id", flat=True))


def answers(names, except_tags=()):
    """All that the mirror tells these actors."""
    found = {
        "assignments": set(Assignment.objects.filter(topic__deleted=False).values_list("topic", "member", "group")),
        "categories": list(Category.objects.filter(deleted=False).order_by("id").values()),
        "tags": {
            tag.name: (tag.readers, tag.categories, sorted(each.name for each in tag.synonyms.all()))
            for tag in Tag.objects.filter(deleted=False)
            if tag.name not in except_tags
        },
        "members": {
            member.pk: (
                member.username,
                member.name,
                member.admin,
                member.moderator,
                member.is_suspended,
                member.trust_level,
            )
            for member in Member.objects.filter(deleted=False, imported=True)
        },
    }
    for name in names:
        guardian = Guardian.for_username(name)
        posts = list(guardian.posts().order_by("id"))
        for post, fields in zip(posts, serialize_posts(posts, guardian), strict=True):
            topic = post.topic
            found[name, post.pk] = fields | {
                "state": (topic.closed, topic.archived, topic.author_id, post.reply_to, topic.view_count)
            }
        groups = guardian.groups().order_by("id")
        found[name, "groups"] = [(group.name, {m.pk for m in group.members.filter(deleted=False)}) for group in groups]
    return found


def assert_same_as_backup(forum, names=("anonymous", "sam", "kim", "mod", "system")):
    # The API leaves out a tag that is on messages and on no live topic, while a backup also counts deleted topics.
    except_tags = forum.column(
        "SELECT name FROM tags JOIN topic_tags ON tag_id = tags.id JOIN topics ON topics.id = topic_id GROUP BY name"
        " HAVING max(archetype = 'private_message') AND NOT max(archetype = 'regular' AND deleted_at IS NULL)"
    )
    synced = answers(names, except_tags)
    with tempfile.TemporaryDirectory() as folder, transaction.atomic():
        delete_forum()
        import_forum(forum.write_backup(Path(folder, "backup.sql")), same_forum=True, allow_older=True)
        imported = answers(names, except_tags)
        transaction.set_rollback(True)
    differing = [key for key in synced.keys() | imported.keys() if synced.get(key) != imported.get(key)]
    assert not differing, [(key, *_unlike(synced.get(key), imported.get(key))) for key in differing[:3]]


def _unlike(first, second):
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first, second
    return [
        {key: value for key, value in a.items() if b.get(key) != value} for a, b in ((first, second), (second, first))
    ]
