"""Which posts a node has read, and whether any has since been deleted or made more private."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from postsfilter.db import batched, in_ids
from postsfilter.errors import UnknownActor
from postsfilter.models import Post, Topic
from postsfilter.permissions import Guardian
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import NodeRun
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.audience import Source
from postsfilter_workflows.runtime.items import Item, read_items

OUT_OF_DATE = (
    "A post that this run read has since been deleted, hidden, excluded or made more private, so the run may write"
    " and send nothing more. Start a new run, which reads the forum again."
)

_IDS_PER_QUERY = 10_000
_ALWAYS_CHECKED_POSTS = 1_000
_SECONDS_BETWEEN_FULL_CHECKS = 1
_POST_URL = re.compile(r"/t/[^/]*/(\d+)/(\d+)$")
_MISSING_ID = -1


class ReadState(NamedTuple):
    """Who read a post, and what decided its audience at that time."""

    actor: str
    sources: frozenset[Source]


class PostReads:
    def __init__(self, *parts: "PostReads") -> None:
        self.ids_by_state: defaultdict[ReadState, set[int]] = defaultdict(set)
        for part in parts:
            for state, ids in part.ids_by_state.items():
                self.ids_by_state[state] |= ids

    def __len__(self) -> int:
        return sum(map(len, self.ids_by_state.values()))

    def add(self, post_ids: Iterable[int], sources: Iterable[Source], actor: str = "system") -> None:
        self.ids_by_state[ReadState(actor, frozenset(sources))].update(post_ids)

    def only(self, post_ids: set[int]) -> "PostReads":
        chosen = PostReads()
        for state, ids in self.ids_by_state.items():
            if common := ids & post_ids:
                chosen.ids_by_state[state] = common
        return chosen

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"actor": state.actor, "sources": list(state.sources), "ids": sorted(ids)}
            for state, ids in self.ids_by_state.items()
        ]

    @classmethod
    def of(cls, row: NodeRun) -> "PostReads":
        reads = cls()
        if row.posts_read is not None:
            for group in row.posts_read:
                reads.add(group["ids"], map(tuple, group["sources"]), group["actor"])
        elif row.sources:
            # Release 0.1.0 kept only the sources of a node's posts as a whole.
            reads.add(_ids_in_items(row.run.uid, row), map(tuple, row.sources), _named_actor(row))
        return reads

    def any_removed(self) -> bool:
        """Whether a post is now deleted or excluded, or has been hidden since it was read."""
        return any(_is_removed(*change) for change in _changes(self.ids_by_state, "system"))

    def any_more_private(self) -> bool:
        """Whether a post is removed, or can no longer be read by its actor or by someone else who could read it."""
        for actor in {state.actor for state in self.ids_by_state}:
            own = {state: ids for state, ids in self.ids_by_state.items() if state.actor == actor}
            for then, now in _changes(own, actor):
                if now is None or _is_removed(then, now) or audience.audience_gap(now - then, then):
                    return True
        return False


class ReadCheck:
    """The check before each of one node's writes and sends.

    Checking a long list whole for each of its posts would take quadratic time. So it is checked whole before the first
    write and then once a second, and in between only for the posts of the item in hand.
    """

    def __init__(self, rows: Iterable[NodeRun]) -> None:
        self._earlier = PostReads(*map(PostReads.of, rows))
        self._next_full_check = 0.0
        self._has_failed = False

    def run(self, own: PostReads, item: Item) -> None:
        if self._has_failed or own.any_more_private() or self._earlier_fails(item):
            self._has_failed = True
            raise NodeError(OUT_OF_DATE)

    def _earlier_fails(self, item: Item) -> bool:
        if len(self._earlier) > _ALWAYS_CHECKED_POSTS and time.monotonic() < self._next_full_check:
            return self._earlier.only(_post_ids([item])).any_more_private()
        if self._earlier.any_more_private():
            return True
        # Only now, or another thread's call could pass while this check is under way.
        self._next_full_check = time.monotonic() + _SECONDS_BETWEEN_FULL_CHECKS
        return False


def _is_removed(then: frozenset[Source], now: frozenset[Source] | None) -> bool:
    return now is None or audience.HIDDEN in now - then


def _changes(
    ids_by_state: dict[ReadState, set[int]], actor: str
) -> set[tuple[frozenset[Source], frozenset[Source] | None]]:
    """Pairs of a post's sources then and now, where it has gained one. None means that the actor cannot see it."""
    if not ids_by_state:
        return set()
    current = dict(_current_sources(set().union(*ids_by_state.values()), actor))
    pairs = {(state.sources, current.get(post_id)) for state, ids in ids_by_state.items() for post_id in ids}
    return {(then, now) for then, now in pairs if now is None or not now <= then}


def _current_sources(post_ids: set[int], actor: str) -> Iterator[tuple[int, frozenset[Source]]]:
    try:
        guardian = Guardian.for_username(actor).snapshot()
    except UnknownActor:
        return
    for batch in batched(list(post_ids), _IDS_PER_QUERY):
        visible = guardian.posts().filter(in_ids("id", batch))
        columns = ("id", "topic__category_id", "topic__listed", "topic__kind", "whisper", "hidden")
        yield from ((row[0], _sources(*row[1:])) for row in visible.values_list(*columns))


@lru_cache(maxsize=4_096)
def _sources(category_id: int | None, listed: bool, kind: str, whisper: bool, hidden: bool) -> frozenset[Source]:
    topic = Topic(category_id=category_id, listed=listed, kind=kind)
    return frozenset(audience.sources_of_post(Post(topic=topic, whisper=whisper, hidden=hidden)))


def _named_actor(row: NodeRun) -> str:
    (node,) = (node for node in row.run.definition["nodes"] if node["name"] == row.name)
    actor = str(node.get("parameters", {}).get("actor_username") or "system")
    return "system" if "{{" in actor else actor


@lru_cache(maxsize=64)
def _ids_in_items(run_uid: UUID, row: NodeRun) -> frozenset[int]:
    """Cached, as items never change and may be large. `run_uid` keeps the key unique where row ids are used again."""
    return frozenset(_post_ids(read_items(row)))


def _post_ids(items: Iterable[Item]) -> set[int]:
    """The posts in items as the built-in nodes give them: a post, a topic, or the links that a model may cite."""
    ids, urls = set(), []
    for fields in (item["json"] for item in items):
        post, topic, cited = fields.get("post"), fields.get("topic"), fields.get("post_urls")
        if fields.get("dry_run") or fields.get("delivered_to", "site") != "site":
            continue
        if isinstance(post, dict) and isinstance(post.get("id"), int):
            ids.add(post["id"])
        elif isinstance(topic, dict):
            urls.append(topic.get("url"))
        elif isinstance(cited, list):
            urls += cited
    places = {(int(found[1]), int(found[2])) for url in urls if (found := _POST_URL.search(str(url)))}
    in_topics = Post.objects.filter(in_ids("topic_id", {topic_id for topic_id, _ in places}))
    by_place = {row[1:]: row[0] for row in in_topics.values_list("id", "topic_id", "number")}
    return ids | {by_place.get(place, _MISSING_ID) for place in places}
