"""Walks the log from a place, and yields what one actor must do."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, cast

from django.db.models import Exists, OuterRef, Q

from postsfilter.extensions.registry import registry
from postsfilter.models import Event
from postsfilter.permissions.guardian import Guardian
from postsfilter.results.feed.cursors import Place
from postsfilter.results.feed.effects import Action, Effects, id_batches
from postsfilter.results.feed.history import events_since, start_of_write

# These keep each statement short, however much of the log is hidden from the actor.
_POSITIONS_PER_QUERY, _EVENTS_PER_QUERY = 5_000, 200


class Step(NamedTuple):
    """A change to a post, with the place from which a scan would yield it first. Without `action`, only progress."""

    place: Place
    action: Action | None = None
    post_id: int = 0
    happened_at: datetime | None = None


def scan(guardian: Guardian, start: Place, last_position: int) -> Iterator[Step]:
    """Every step of mere progress lies beyond `start`, so a caller who stops at one has always advanced."""
    if start.is_listing:
        for ids in id_batches(guardian.posts(), start.after_id):
            yield from (Step(start._replace(after_id=post_id - 1), "upsert", post_id) for post_id in ids)
        start = Place(start.position)
    position = start.position
    while position <= last_position:
        end = min(position + _POSITIONS_PER_QUERY, last_position + 1)
        if events := _load_events(guardian, position, end):
            effects = Effects(guardian, list(events.values()))
            for position, event in events.items():
                place = start if position == start.position else Place(position)
                for post_id, action in effects.of(event, place.after_id):
                    if action:
                        yield Step(Place(position, post_id - 1), action, post_id, event.created_at)
                    yield Step(Place(position, post_id))
                yield Step(Place(position + 1))
        position = position + 1 if len(events) == _EVENTS_PER_QUERY else end
        yield Step(Place(position))


def _load_events(guardian: Guardian, start: int, end: int) -> dict[int, Event]:
    """The first events in this range, by position, without those that plainly mean nothing to the actor."""
    # A new topic's posts have events of their own.
    types = {name for name, kind in registry.event_types.items() if kind.changes_posts} - {"topic.created"}
    events = Event.objects.filter(position__gte=start, position__lt=end).order_by("position")
    first = events.only("transaction").first()
    if first is None:
        return {}
    # A topic that is hidden now, and has not changed since, was hidden all along. A post may still have come from
    # another topic, though.
    topic_events = events_since(start_of_write(first)).filter(post_id=None, topic_id=OuterRef("topic_id"))
    is_visible = Exists(guardian.topics().filter(pk=OuterRef("topic_id")))
    may_matter = Q(topic_id=None) | Q(type="post.moved") | Q(is_visible) | Q(Exists(topic_events))
    batch = events.filter(may_matter, type__in=types)[:_EVENTS_PER_QUERY]
    return {cast(int, event.position): event for event in batch}
