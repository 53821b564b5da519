"""A topic or post as the forum shows it now. It is read by routes that the key's scope `topics:read` covers."""

from dataclasses import dataclass
from typing import Any

from django.utils.functional import cached_property

from postsfilter.discourse.errors import DiscourseError, Unavailable
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.writes.writer import Writer
from postsfilter.permissions.guardian import Guardian


def read_topic(writer: Writer, topic_id: int) -> dict[str, Any]:
    answer = writer.get_unless_gone(f"/t/{topic_id}.json")
    if answer is not None and not (isinstance(answer, dict) and answer.get("id") == topic_id):
        raise Unavailable(f"Discourse's answer is not topic {topic_id}.")
    if answer is None or answer.get("deleted_at"):
        raise DiscourseError(f"On Discourse, topic {topic_id} is deleted, or hidden from {writer.username}.")
    return dict(answer)


def read_posts(writer: Writer, topic_id: int, params: dict[str, Any]) -> list[dict[str, Any]]:
    answer = writer.get_unless_gone(f"/t/{topic_id}/posts.json", params | {"include_raw": "true"})
    return [] if answer is None else parse(answer, list[dict[str, Any]], "post_stream", "posts")


@dataclass
class Target:
    """The `RemoteTarget` that an action's `to_discourse` is given."""

    writer: Writer
    guardian: Guardian
    topic_id: int
    post_id: int | None = None

    @cached_property
    def topic(self) -> dict[str, Any]:
        return read_topic(self.writer, self.topic_id)

    @property
    def post(self) -> dict[str, Any]:
        if self._post is None or self._post.get("deleted_at"):
            raise DiscourseError(f"On Discourse, post {self.post_id} is deleted, or no longer in its topic.")
        return self._post

    @property
    def is_post_deleted(self) -> bool:
        """An author's own deletion only marks a post. One that has left its topic is not taken to be deleted."""
        return self._post is not None and bool(self._post.get("deleted_at") or self._post.get("user_deleted"))

    @cached_property
    def _post(self) -> dict[str, Any] | None:
        posts = read_posts(self.writer, self.topic_id, {"post_ids[]": [self.post_id]})
        return next((post for post in posts if post.get("id") == self.post_id), None)
