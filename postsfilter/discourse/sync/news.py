"""The quick pass's reading of topics and posts: whatever is newer than the last pass saw."""

from datetime import timedelta
from itertools import count

from django.utils import timezone

from postsfilter.db.batches import batched
from postsfilter.discourse.errors import Unavailable
from postsfilter.discourse.sync import counters, pending, posts, stored, topics
from postsfilter.discourse.sync.session import Session
from postsfilter.models import Post

# Past this many in one pass, as after a mailing of private messages, the sweep finds the whispers instead.
MAX_PROBES = 200
# Ids can be skipped, so one that does not exist is not yet the end.
_MISSES_AT_THE_END = 3
# A transaction can commit after one that bumped its topic later.
_BUMP_MARGIN = timedelta(minutes=1)


def read_news(session: Session) -> None:
    state, latest = session.state, timezone.now() + _BUMP_MARGIN
    topic_ids, bumps = set[int](), [state.last_bumped_at]
    for params in topics.lists(session):
        for number in count():
            page = topics.read_page(session, params, number)
            topic_ids.update(topic.id for topic in page.topics)
            # An imported topic can be dated in the future, and would hide every real bump.
            bumps += (topic.bumped_at for topic in page.topics if topic.bumped_at and topic.bumped_at <= latest)
            since, oldest = state.last_bumped_at, page.oldest_bump
            if not page.has_more or since is None or (oldest and oldest < since - _BUMP_MARGIN):
                break
    listed_ids = _read_new_posts(session)
    last_post_id = _probe_unlisted_posts(session, listed_ids)
    for ids in batched(topic_ids):
        counters.queue_differing(ids)
    session.save(last_post_id=last_post_id, last_bumped_at=max(filter(None, bumps), default=None))


def _read_new_posts(session: Session) -> set[int]:
    """Read /posts.json back to the last pass. Its first page also shows edits and hidings of the latest posts."""
    position, listed_ids = posts.Position(), set[int]()
    while True:
        page = posts.fetch_page(session, position)
        posts.store_page(session, page)
        posts.queue_absent(page, listable_only=True)
        listed_ids.update(page.posts)
        position = page.next
        if page.above <= session.state.last_post_id:
            return listed_ids


def _probe_unlisted_posts(session: Session, listed_ids: set[int]) -> int:
    """Ask for each new id that no list has shown, as a whisper bumps nothing. Return the highest id that exists."""
    last_id = session.state.last_post_id
    highest = max(*listed_ids, last_id, stored.highest_post_id())
    if not session.has_key:
        return highest
    skipped = set(range(max(last_id, highest - 10 * MAX_PROBES) + 1, highest + 1)) - listed_ids
    for post_id in sorted(skipped - stored.live_ids(Post, skipped))[-MAX_PROBES:]:
        _probe(session, post_id)
    for post_id in range(highest + 1, highest + 1 + MAX_PROBES):
        if _probe(session, post_id):
            highest = post_id
        elif post_id - highest >= _MISSES_AT_THE_END:
            break
    return highest


def _probe(session: Session, post_id: int) -> bool:
    """Return whether the post exists. It may be a private message, so only one in a mirrored topic is queued."""
    try:
        answer = session.client.find(f"/posts/{post_id}.json")
        found = {} if answer is None else posts.parse_posts([answer])
    except Unavailable:
        # One broken post must not stop every pass. If it is a whisper, the sweep finds it.
        session.verify_forum()
        return False
    for post, _ in found.values():
        if stored.shown_topics([post.topic_id]).exists():
            pending.add_posts([(post.topic_id, post.id)])
    return bool(found)
