"""Walks through the whole forum, a step at a time. The position is stored after each step, so any process can go on."""

import logging
import time
from typing import NamedTuple

import msgspec
from django.utils import timezone

from postsfilter.discourse import budget
from postsfilter.discourse.errors import Refused
from postsfilter.discourse.sync import explorer, explorer_queries, members, pending, stages, stored
from postsfilter.discourse.sync.cursor import Cursor, Stage
from postsfilter.discourse.sync.session import Session
from postsfilter.models import Category, Member, Mirrored, Tag, Topic

logger = logging.getLogger(__name__)

# Guesses, for the time left: the posts of a topic, and the share of topics that must be read by themselves.
_POSTS_PER_TOPIC = 10
_SHARE_READ_SINGLY = 0.2


def _count(model: type[Mirrored]) -> int:
    return stored.live(model).count()


_VANISHED_TOPICS = Stage("Looking for topics that have gone", stages.find_vanished_topics)
_CATEGORIES = Stage("Reading categories", stages.queue_categories, lambda: _count(Category))
_QUEUE = Stage("Reading single topics", stages.drain_queue)


class Walk(NamedTuple):
    name: str
    stages: list[Stage]
    explorer_stages: list[Stage] | None = None


# Finds topics that were moved, retitled, tagged, closed or deleted, and those whose counters have changed.
TOPICS = Walk("topics", [Stage("Listing topics", stages.list_topics), _VANISHED_TOPICS])
# Reads all that a backup holds. It is the first load, `sync --full`, and the slower half of the sweep.
EVERYTHING = Walk(
    "everything",
    [
        Stage("Reading posts", stages.read_posts),
        Stage("Listing topics", stages.list_remaining_topics),
        Stage("Comparing topics", stages.compare_counters, lambda: _count(Topic) * _SHARE_READ_SINGLY),
        _VANISHED_TOPICS,
        _QUEUE,
        Stage("Reading members", stages.list_members, lambda: _count(Member) / members.PAGE_SIZE),
        Stage("Looking for members who have gone", stages.find_vanished_members),
        _CATEGORIES,
        Stage("Reading tags", stages.read_next_tag, lambda: _count(Tag)),
        _QUEUE,
    ],
    [
        Stage("Reading tags", explorer.read_tags),
        Stage("Reading members", explorer.read_members),
        Stage("Reading topics", explorer.read_topics),
        Stage(
            "Reading posts", explorer.read_posts, lambda: _count(Topic) * _POSTS_PER_TOPIC / explorer_queries.MAX_ROWS
        ),
        Stage("Reading plugins' tables", explorer.read_plugin_tables),
        _CATEGORIES,
        _QUEUE,
    ],
)


def get_cursor(session: Session, walk: Walk) -> Cursor | None:
    fields = session.state.walks.get(walk.name)
    return msgspec.convert(fields, Cursor, str_keys=True) if fields else None


def _save(session: Session, walk: Walk, cursor: Cursor, **fields: object) -> None:
    session.save(walks=session.state.walks | {walk.name: msgspec.to_builtins(cursor, str_keys=True)}, **fields)


def start(session: Session, walk: Walk, lowest_post_id: int = 0) -> None:
    cursor = Cursor(timezone.now(), lowest_post_id=lowest_post_id)
    if walk.explorer_stages and _wants_explorer(session):
        try:
            explorer.store_queries(session, cursor)
            cursor.uses_explorer = True
        except Refused as error:
            logger.warning("Data Explorer is off or not in the key's scope, so the ordinary API is used. %s", error)
            session.summary.note("reads that could not use Data Explorer, which is off or not in the key's scope")
    _save(session, walk, cursor)


def _wants_explorer(session: Session) -> bool:
    return session.has_key and session.client.connection.uses_data_explorer


def is_under_way(session: Session, walk: Walk) -> bool:
    cursor = get_cursor(session, walk)
    return cursor is not None and not cursor.is_finished and (_wants_explorer(session) or not cursor.uses_explorer)


def step(session: Session, walk: Walk) -> bool:
    """Take one step of a walk that is under way, and return True if that has finished it."""
    cursor, began = get_cursor(session, walk), time.monotonic()
    assert cursor is not None
    all_stages = walk.explorer_stages if cursor.uses_explorer and walk.explorer_stages else walk.stages
    try:
        is_stage_done = all_stages[cursor.stage].step(session, cursor)
    except explorer_queries.QueryGone:
        # The next try starts afresh, with new queries or without the plugin.
        session.save(walks=session.state.walks | {walk.name: None})
        raise
    cursor.steps, cursor.seconds = cursor.steps + 1, cursor.seconds + time.monotonic() - began
    cursor.steps_in_stage += 1
    if is_stage_done:
        cursor.stage, cursor.last, cursor.highest_id, cursor.steps_in_stage = cursor.stage + 1, None, 0, 0
    cursor.is_finished = cursor.stage == len(all_stages)
    # Counting is not free, and only someone who waits for the walk needs to know.
    is_awaited = walk is EVERYTHING and session.client.priority is not budget.Priority.BACKGROUND
    _save(session, walk, cursor, **(_estimate(session, cursor, all_stages) if is_awaited else {}))
    return cursor.is_finished


def _estimate(session: Session, cursor: Cursor, all_stages: list[Stage]) -> dict[str, object]:
    """Judge what is left by the ids that remain in this stage, and by the queue. The share done never falls."""
    if cursor.is_finished:
        return {"stage": "", "fraction_done": 1, "seconds_left": None}
    steps_left = sum(stage.guess_steps() for stage in all_stages[cursor.stage + 1 :]) + pending.due().count()
    if cursor.last and cursor.highest_id > cursor.last > 0:
        steps_left += cursor.steps_in_stage * cursor.last / (cursor.highest_id - cursor.last)
    else:
        steps_left += max(all_stages[cursor.stage].guess_steps() - cursor.steps_in_stage, 1)
    # The budget allows a burst at first, which says nothing of the pace afterwards.
    pace = max(cursor.seconds / cursor.steps, 60 / budget.requests_per_minute(session.client.priority))
    fraction = max(cursor.steps / (cursor.steps + steps_left), session.state.fraction_done if cursor.steps > 1 else 0)
    return {"stage": all_stages[cursor.stage].description, "fraction_done": fraction, "seconds_left": steps_left * pace}
