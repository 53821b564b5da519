"""Recording which posts a node has read, and checking whether any has since been deleted or made more private."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from postsfilter.db import batched, in_ids
from postsfilter.errors import UnknownActor
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import NodeRun
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.items import Item, read_items

STALE_READ_MESSAGE = (
    "A post that this run read has since been deleted, hidden, excluded or made more private, so the run may write"
    " and send nothing more. Start a new run, which reads the forum again."
)

_IDS_PER_QUERY = 10_000
_MAX_POSTS_ALWAYS_CHECKED = 1_000
_SECONDS_BETWEEN_FULL_CHECKS = 1
_POST_URL = re.compile(r"/t/[^/]*/(\d+)/(\d+)$")
_MISSING_ID = -1

Sources = frozenset[audience.Source]


class ReadState(NamedTuple):
    """Who read a post, and the sources that the post had at that time."""

    actor: str
    sources: Sources


class PostReads:
    def __init__(self, *parts: "PostReads") -> None:
        self.ids_by_state: defaultdict[ReadState, set[int]] = defaultdict(set)
        for part in parts:
            for state, ids in part.ids_by_state.items():
                self.ids_by_state[state] |= ids

    def __len__(self) -> int:
        return sum(map(len, self.ids_by_state.values()))

    def add(self, post_ids: Iterable[int], sources: Iterable[audience.Source], actor: str = "system") -> None:
        self.ids_by_state[ReadState(actor, frozenset(sources))].update(post_ids)

    def subset(self, post_ids: set[int]) -> "PostReads":
        reads = PostReads()
        reads.ids_by_state.update({state: both for state, ids in self.ids_by_state.items() if (both := ids & post_ids)})
        return reads

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"actor": state.actor, "sources": list(state.sources), "ids": sorted(ids)}
            for state, ids in self.ids_by_state.items()
        ]

    @classmethod
    def from_node_run(cls, row: NodeRun) -> "PostReads":
        reads = cls()
        if row.posts_read is not None:
            for group in row.posts_read:
                reads.add(group["ids"], map(tuple, group["sources"]), group["actor"])
        elif row.sources:
            # Release 0.1.0 stored only a node's sources as a whole, so the posts are looked up in its items.
            reads.add(_ids_in_items(row.run.uid, row), map(tuple, row.sources), _actor_parameter(row))
        return reads

    def any_removed(self) -> bool:
        """Whether a post is now deleted or excluded, or has been hidden since it was read."""
        return any(_is_removed(before, after) for before, after in _find_changes(self.ids_by_state, "system"))

    def any_more_private(self) -> bool:
        """Whether a post is removed, or can no longer be read by its actor or by someone else who could read it."""
        for actor in {state.actor for state in self.ids_by_state}:
            read_by_actor = {state: ids for state, ids in self.ids_by_state.items() if state.actor == actor}
            for before, after in _find_changes(read_by_actor, actor):
                if after is None or _is_removed(before, after) or audience.find_audience_gap(after - before, before):
                    return True
        return False


class ReadCheck:
    """Refuses a node's writes and sends once a post that the run has read is removed or more private.

    Checking a long list in full for each of its posts would take quadratic time. So it is checked in full before the
    first write and then once a second. In between, only the posts of the current item are checked.
    """

    def __init__(self, rows: Iterable[NodeRun]) -> None:
        self._earlier = PostReads(*map(PostReads.from_node_run, rows))
        self._next_full_check = 0.0
        self._has_failed = False

    def check(self, own_reads: PostReads, item: Item) -> None:
        if self._has_failed or own_reads.any_more_private() or self._is_earlier_read_stale(item):
            self._has_failed = True
            raise NodeError(STALE_READ_MESSAGE)

    def _is_earlier_read_stale(self, item: Item) -> bool:
        if len(self._earlier) > _MAX_POSTS_ALWAYS_CHECKED and time.monotonic() < self._next_full_check:
            return self._earlier.subset(_post_ids([item])).any_more_private()
        if self._earlier.any_more_private():
            return True
        # This is set after the check. Otherwise another thread could skip the check while it is still under way.
        self._next_full_check = time.monotonic() + _SECONDS_BETWEEN_FULL_CHECKS
        return False


def _is_removed(before: Sources, after: Sources | None) -> bool:
    return after is None or audience.HIDDEN in after - before


def _find_changes(ids_by_state: dict[ReadState, set[int]], actor: str) -> set[tuple[Sources, Sources | None]]:
    """Return the (before, after) sources of posts that gained a source. None means the actor cannot see the post."""
    if not ids_by_state:
        return set()
    current = dict(_current_sources(set().union(*ids_by_state.values()), actor))
    pairs = {(state.sources, current.get(post_id)) for state, ids in ids_by_state.items() for post_id in ids}
    return {(before, after) for before, after in pairs if after is None or after - before}


def _current_sources(post_ids: set[int], actor: str) -> Iterator[tuple[int, Sources]]:
    try:
        guardian = Guardian.for_username(actor).snapshot()
    except UnknownActor:
        return
    for batch in batched(list(post_ids), _IDS_PER_QUERY):
        rows = guardian.posts().filter(in_ids("id", batch)).values_list("id", *audience.POST_COLUMNS)
        yield from ((post_id, _cached_sources(*columns)) for post_id, *columns in rows)


@lru_cache(maxsize=4_096)
def _cached_sources(*columns: Any) -> Sources:
    return frozenset(audience.sources_of_columns(*columns))


def _actor_parameter(row: NodeRun) -> str:
    (node,) = (node for node in row.run.definition["nodes"] if node["name"] == row.name)
    actor = str(node.get("parameters", {}).get("actor_username") or "system")
    return "system" if "{{" in actor else actor


@lru_cache(maxsize=64)
def _ids_in_items(run_uid: UUID, row: NodeRun) -> frozenset[int]:
    """Items never change and may be large, so this is cached. `run_uid` keeps the key unique if a row id is reused."""
    return frozenset(_post_ids(read_items(row)))


def _post_ids(items: Iterable[Item]) -> set[int]:
    """Find the posts in the built-in nodes' items, which hold a post, a topic, or the links that a model may cite."""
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
    linked = {(int(match[1]), int(match[2])) for url in urls if (match := _POST_URL.search(str(url)))}
    posts = Post.objects.filter(in_ids("topic_id", {topic_id for topic_id, _ in linked}))
    by_link = {(topic_id, number): pk for pk, topic_id, number in posts.values_list("id", "topic_id", "number")}
    return ids | {by_link.get(link, _MISSING_ID) for link in linked}
