"""The kinds of change that are delivered to Discourse: a new post, a change of tags, and a registered action."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from postsfilter import posting
from postsfilter.discourse import (
    Target,
    Writer,
    change_tags,
    create_post,
    find_changed_tags,
    find_post,
    marker_keys,
    read_topic,
)
from postsfilter.extensions import Action, DiscourseCall
from postsfilter.language import fold
from postsfilter.models import Post, Topic
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery.discourse import Change, Json
from postsfilter_workflows.models import Effect


@dataclass
class NewPost(Change):
    topic_id: int | None
    key: str
    fields: Json
    # Raises if the topic, as Discourse shows it, is no place for the reply.
    check_topic: Callable[[Json], None]
    _topic: Json | None = None

    def prepare(self, writer: Writer, rehearsal: Json) -> Json:
        after_number = 0 if self.topic_id is None else self._read_topic(writer).get("highest_post_number") or 0
        return {"author": writer.username, "after_number": after_number}

    def find(self, writer: Writer, note: Any) -> Json | None:
        return find_post(writer, self.key, self.topic_id, note.get("after_number", 0), note.get("after_id", 0))

    def send(self, writer: Writer, note: Any) -> Json:
        if self.topic_id is not None:
            self.check_topic(self._read_topic(writer))
        return create_post(writer, self.key, self.fields)

    def settle(self, made: Json, note: Any) -> tuple[int | None, Collection[int]]:
        return made["topic_id"], [made["id"]]

    def _read_topic(self, writer: Writer) -> Json:
        if self._topic is None and self.topic_id is not None:
            self._topic = read_topic(writer, self.topic_id)
        return self._topic or {}


def find_delivered(post_ids: Iterable[int]) -> dict[int, Effect]:
    """Return the effects of those posts that a workflow delivered. Anyone can type a marker, or copy one of ours."""
    # A post's own marker is its last.
    marked = Post.objects.filter(pk__in=post_ids, raw__contains="<!--").values_list("id", "author__username", "raw")
    return {
        post_id: effect
        for post_id, username, raw in marked
        for effect in Effect.objects.filter(key__in=marker_keys(raw)[-1:])
        if _is_made_by(effect, post_id, username)
    }


def _is_made_by(effect: Effect, post_id: int, username: str | None) -> bool:
    # Release 0.1.0 noted a number, and no author.
    note = {"after_id": effect.note} if isinstance(effect.note, int) else effect.note
    if not isinstance(note, dict) or note.keys().isdisjoint({"author", "after_id"}):
        return False
    if made_id := (note.get("made") or json.loads(effect.result or "{}")).get("id"):
        return bool(made_id == post_id)
    # The id is not known yet after a crash, if a webhook comes first, or if the post was held for approval.
    return "author" not in note or fold(note["author"]) == fold(username or "")


@dataclass
class TagChange(Change):
    topic_id: int

    def prepare(self, writer: Writer, rehearsal: Json) -> Json:
        return {"add": rehearsal["add"], "remove": rehearsal["remove"]}

    def find(self, writer: Writer, note: Any) -> Json | None:
        names = find_changed_tags(writer, self.topic_id, note["add"], note["remove"])
        return None if names is None else {"tags": names}

    def send(self, writer: Writer, note: Any) -> Json:
        return {"tags": change_tags(writer, self.topic_id, note["add"], note["remove"])}

    def settle(self, made: Json, note: Any) -> tuple[int | None, Collection[int]]:
        posting.forget_local_tags(self.topic_id, [*note["add"], *note["remove"]])
        return self.topic_id, ()


@dataclass
class ActionChange(Change):
    action: Action
    author: Guardian
    topic_id: int
    post_id: int | None
    arguments: Mapping[str, str]
    # Raises if the change may not be made to the target as Discourse shows it.
    check_target: Callable[[Target], None]

    def prepare(self, writer: Writer, rehearsal: Json) -> Json:
        return rehearsal

    def find(self, writer: Writer, note: Any) -> Json | None:
        return None if self._plan(self._target(writer)) else {}

    def send(self, writer: Writer, note: Any) -> Json:
        target = self._target(writer)
        if calls := self._plan(target):
            self.check_target(target)
        for call in calls:
            writer.write(*call)
        return {}

    def settle(self, made: Json, note: Any) -> tuple[int | None, Collection[int]]:
        posting.forget_local_fields(Topic, self.topic_id, note["topic_fields"])
        if self.post_id is None:
            return self.topic_id, list(self.action.follow_source(self.topic_id))
        posting.forget_local_fields(Post, self.post_id, note["post_fields"])
        return self.topic_id, [self.post_id, *self.action.follow_source(self.post_id)]

    def _target(self, writer: Writer) -> Target:
        return Target(writer, self.author, self.topic_id, self.post_id)

    def _plan(self, target: Target) -> list[DiscourseCall]:
        assert self.action.to_discourse is not None
        return list(self.action.to_discourse(target, **self.arguments))
