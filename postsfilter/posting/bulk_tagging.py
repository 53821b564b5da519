"""Changing the tags of many topics, each of which succeeds or fails on its own."""

from collections.abc import Iterable
from typing import Any

from postsfilter.errors import PostsFilterError
from postsfilter.permissions.guardian import Guardian
from postsfilter.posting import posts

MAX_TOPICS_AT_ONCE = 1_000


def tag_result(topic_id: int, tags: list[str] | None, error: str | None = None) -> dict[str, Any]:
    return {"topic_id": topic_id, "ok": error is None, "tags": tags, "error": error}


def tag_topics(guardian: Guardian, topic_ids: Iterable[int], **change: Any) -> list[dict[str, Any]]:
    results = []
    for topic_id in dict.fromkeys(topic_ids):
        try:
            results.append(tag_result(topic_id, posts.tag_topic(guardian, topic_id, **change)))
        except PostsFilterError as error:
            results.append(tag_result(topic_id, None, str(error)))
    return results
