"""Reads one topic with its posts. Only these direct answers make the sync delete a topic or a post."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter.db.batches import batched
from postsfilter.db.expressions import row_by_row
from postsfilter.discourse.sync import answers, counters, pending, plugin_rows, posts, stored, topics
from postsfilter.discourse.sync.answers import IDS_PER_REQUEST, parse, part
from postsfilter.discourse.sync.pending import Kind
from postsfilter.discourse.sync.posts import Fetched
from postsfilter.discourse.sync.session import Session, deletion, note_seen
from postsfilter.models import FIRST_LOCAL_ID, Post, RemoteTopic, Topic
from postsfilter.sources.discourse.converter import MIRRORED_ARCHETYPES


def read_thread(session: Session, topic_id: int, post_ids: Collection[int] = ()) -> None:
    """Like `try_read_thread`, but queue a read that is overtaken, as the later answer may not cover these posts."""
    if not try_read_thread(session, topic_id, post_ids):
        pending.add_posts((topic_id, pk) for pk in (0, *post_ids))
        pending.postpone(Kind.TOPIC, topic_id)


def try_read_thread(session: Session, topic_id: int, post_ids: Collection[int]) -> bool:
    """Read the topic, its new posts, its latest ones and those in `post_ids`, and find out where missing ones went.

    Return False if the read was given up, because a later answer or a write of ours has overtaken it.
    """
    asked_at = timezone.now()
    counted = RemoteTopic.objects.filter(pk=topic_id).first() or RemoteTopic(topic_id)
    answer = session.client.find(f"/t/{topic_id}.json", {"include_raw": "true"})
    topic = None if answer is None else parse(answer, answers.Topic)
    if topic is None or topic.deleted_at or topic.archetype not in MIRRORED_ARCHETYPES:
        return _remove(session, topic_id, asked_at, is_certain=topic is not None)
    topics.read_references(session, [topic])
    stored_ids, seen_ids, highest = _stored_post_ids(topic_id), set[int](), 0
    for number, found in enumerate(_fetch_posts(session, answer, stored_ids, post_ids, counted.read_through)):
        with session.writing():
            if session.newer_ids("topic", asked_at, [topic_id]):
                return False
            posts.store(
                session, asked_at, list(found.values()), [] if number else topics.build_records(session, [topic])
            )
            if not number:
                session.apply(plugin_rows.build_records(session, topics=[answer]))
                note_seen("topic", [topic_id], asked_at)
        seen_ids.update(found)
        highest = max([highest, *(post.post_number for post, _ in found.values())])
    # A short answer is made good here too: each post that was expected and has not come is asked for by itself.
    changed_ids = stored_ids.symmetric_difference(answer["post_stream"].get("stream", stored_ids))
    _find_missing(session, topic_id, (changed_ids | (stored_ids & set(post_ids))) - seen_ids)
    with session.writing():
        if not session.newer_ids("topic", asked_at, [topic_id]):
            counters.store_complete(topic, highest)
            counters.accept_highest_listed(topic_id, counted.highest_number)
    return True


def _remove(session: Session, topic_id: int, asked_at: datetime, is_certain: bool) -> bool:
    """Return False if a later answer has overtaken this one."""
    if not stored.live_ids(Topic, [topic_id]):
        return True
    if not is_certain:
        session.verify_key()
    with session.writing():
        if session.newer_ids("topic", asked_at, [topic_id]):
            return False
        if is_certain or session.sees_everything:
            session.apply([deletion("topic", topic_id)])
        else:
            topics.withhold(session, [topic_id])
        note_seen("topic", [topic_id], asked_at)
    return True


def _stored_posts(topic_id: int) -> QuerySet[Post]:
    return Post.objects.filter(row_by_row(Q(id__lt=FIRST_LOCAL_ID)), topic_id=topic_id, deleted=False)


def _stored_post_ids(topic_id: int) -> set[int]:
    return set(_stored_posts(topic_id).values_list("id", flat=True))


def _fetch_posts(
    session: Session, answer: Any, stored_ids: set[int], post_ids: Collection[int], read_through: int
) -> Iterator[dict[int, Fetched]]:
    """Yield the posts in batches, so that a long topic takes no more memory than a short one."""
    path = f"/t/{answer['id']}/posts.json"
    first = posts.parse_posts(part(answer, "post_stream", "posts"))
    yield first
    wanted = set(post_ids)
    if "stream" in answer["post_stream"]:
        stream = parse(answer, list[int], "post_stream", "stream")
        wanted |= stored_ids.symmetric_difference(stream)
        # An edit or a like is most often of a recent post, so those fill the last request.
        spare = -len(wanted - first.keys()) % IDS_PER_REQUEST if wanted - first.keys() else IDS_PER_REQUEST
        wanted.update([pk for pk in reversed(stream) if pk not in wanted][:spare])
    else:
        # From 10,000 posts, a topic has no stream. Only the gaps are read, so a read that was cut short goes on.
        stored_numbers = set(_stored_posts(answer["id"]).values_list("number", flat=True))
        number = max([read_through, *(post.post_number for post, _ in first.values())])
        while True:
            while number + 1 in stored_numbers:
                number += 1
            params = {"post_number": number, "asc": "true", "include_raw": "true"}
            found = posts.parse_posts(part(session.client.get(path, params), "post_stream", "posts"))
            highest = max((post.post_number for post, _ in found.values()), default=0)
            if highest <= number:
                break
            yield found
            number = highest
    for ids in batched(sorted(wanted - first.keys()), IDS_PER_REQUEST):
        params = {"post_ids[]": ids, "include_raw": "true"}
        yield posts.parse_posts(part(session.client.get(path, params), "post_stream", "posts"))


def _find_missing(session: Session, topic_id: int, post_ids: set[int]) -> None:
    """Ask for each post by itself. It may be deleted, or have moved, perhaps into a private message."""
    for post_id in sorted(post_ids):
        if stored.live(Post, [post_id]).exclude(topic_id=topic_id).exists():
            continue
        asked_at = timezone.now()
        answer = session.client.find(f"/posts/{post_id}.json")
        found = {} if answer is None else posts.parse_posts([answer])
        new_topic_id = found[post_id].post.topic_id if post_id in found else None
        if new_topic_id is None:
            session.verify_key()
        elif new_topic_id != topic_id:
            # This takes the post over, with any others that went the same way, unless the topic is a message.
            read_thread(session, new_topic_id, [post_id])
        with session.writing():
            if new_topic_id == topic_id:
                posts.store(session, asked_at, list(found.values()))
            elif post_id in _stored_post_ids(topic_id):
                session.apply([deletion("post", post_id)])
