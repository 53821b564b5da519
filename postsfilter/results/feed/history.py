"""What posts, topics and tags were like at an earlier write, worked out by undoing the events since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

from django.db.models import F, Model, Q, QuerySet

from postsfilter.changes import BUILT_IN_TYPES
from postsfilter.db.compiled import column_names
from postsfilter.db.expressions import in_ids
from postsfilter.models import Event, Post, Tag, Topic

Row = Mapping[str, Any]


class States(NamedTuple):
    """A row just before and just after a write, and at present. None means that it did not exist."""

    before: Row | None
    after: Row | None
    now: Row | None


class RowHistory:
    """The rows of one model, with their events. `key` is the column of an event that holds the row's id."""

    def __init__(self, model: type[Model], key: str, events: QuerySet[Event]) -> None:
        self._model, self._key = model, key
        prefix = f"{model._meta.model_name}."
        self._log = events.filter(type__in=[name for name in BUILT_IN_TYPES if name.startswith(prefix)])
        self._rows: dict[int, Row | None] = {}
        self._events: dict[int, list[Row]] = defaultdict(list)

    def load(self, ids: Iterable[int]) -> None:
        if not (missing := set(ids) - self._rows.keys()):
            return
        columns = column_names(self._model, without=Post.BODY_FIELDS)
        rows = self._model._default_manager.filter(in_ids("id", missing)).values(*columns)
        self._rows |= dict.fromkeys(missing) | {row["id"]: row for row in rows}
        newest_first = self._log.filter(in_ids(self._key, missing)).order_by(
            F("position").desc(nulls_first=True), "-id"
        )
        for event in newest_first.values(self._key, "position", "transaction", "type", "before").iterator(100):
            # A merge removes the row, and its event has the row's last state.
            if "merged_into" in event["before"] and self._rows[event[self._key]] is None:
                self._rows[event[self._key]] = {**event["before"], "deleted": True}
            # Earlier text can be long, and is not needed.
            event["before"] = {name: value for name, value in event["before"].items() if name in columns}
            self._events[event[self._key]].append(event)

    def values_of(self, row_id: int, column: str) -> set[Any]:
        """Every value that a loaded row has had in this column."""
        rows = [self._rows[row_id] or {}, *(event["before"] for event in self._events[row_id])]
        return {row[column] for row in rows if column in row}

    def around(self, row_id: int, write: Event) -> States:
        """The row around the whole write that this event is part of. States inside a write were never visible."""
        self.load([row_id])
        before = after = now = self._rows[row_id]
        for event in self._events[row_id]:
            is_same_write = event["transaction"] == write.transaction
            if not is_same_write and event["position"] is not None and event["position"] < write.position:
                break
            before = None if before is None or event["type"].endswith(".created") else {**before, **event["before"]}
            if not is_same_write:
                after = before
        return States(before, after, now)


class History:
    """The forum's history since the write that `first` is part of."""

    def __init__(self, first: Event) -> None:
        self.events = events_since(start_of_write(first))
        self.posts = RowHistory(Post, "post_id", self.events)
        self.topics = RowHistory(Topic, "topic_id", self.events.filter(post_id=None))
        self.tags = RowHistory(Tag, "subject_id", self.events)

    def load_posts(self, ids: list[int]) -> None:
        """Load posts, and every topic that they have been in."""
        self.posts.load(ids)
        self.topics.load(topic_id for post_id in ids for topic_id in self.posts.values_of(post_id, "topic_id"))

    def posts_moved_from(self, topic_id: int) -> set[int]:
        moves = self.events.filter(type="post.moved", before__topic_id=topic_id)
        return {post_id for post_id in moves.values_list("post_id", flat=True) if post_id is not None}

    def topics_that_lost(self, tag_id: int) -> set[int]:
        losses: Iterable[Any] = self.events.filter(type="topic.untagged").values_list("topic_id", "before", "after")
        return {topic_id for topic_id, old, new in losses if tag_id in set(old["tag_ids"]) - set(new["tag_ids"])}


def events_since(position: int) -> QuerySet[Event]:
    """The events from this position on. Those that have no position yet come after all others."""
    return Event.objects.filter(Q(position__gte=position) | Q(position=None))


def start_of_write(event: Event) -> int:
    positions = Event.objects.filter(transaction=event.transaction).order_by("id").values_list("position", flat=True)
    return cast(int, positions[0])
