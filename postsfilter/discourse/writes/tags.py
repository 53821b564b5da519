"""Adding and removing tags. Discourse can only replace the whole set, so it is read just before."""

import time
from collections.abc import Collection
from functools import partial
from typing import Any

from postsfilter.discourse.errors import Refused, Unavailable
from postsfilter.discourse.writes.target import read_topic
from postsfilter.discourse.writes.writer import Writer
from postsfilter.language.names import fold

_MAX_TRIES = 5
# After a longer wait for the rate limit, the tags are read again. That read may have to wait too, so not for ever.
_FRESH_SECONDS = 1.0
_MAX_REREADS = 2


class _Outdated(Exception):
    pass


def change_tags(writer: Writer, topic_id: int, add: Collection[str], remove: Collection[str]) -> list[str]:
    """Return the names of the tags that the topic has afterwards, as far as the forum's answer tells."""
    contested = None
    for number in range(_MAX_TRIES):
        current = _read_tags(writer, topic_id)
        if (wanted := _apply(current, add, remove)) == current:
            return _names(current)
        if current:
            writer.known["tag_objects"] = isinstance(current[0], dict)
        # A conflict although nothing has changed is due to tags that are hidden from the actor. Discourse keeps those.
        original = [] if current == contested else current
        fresh_until = time.monotonic() + _FRESH_SECONDS if number < _MAX_REREADS else float("inf")
        try:
            answer = writer.with_tag_form(partial(_replace, writer, topic_id, wanted, original, fresh_until))
        except _Outdated:
            continue
        except Refused as error:
            if error.status != 409:
                raise
            contested = current
            continue
        return _names(answer["tags"] if isinstance(answer, dict) and "tags" in answer else wanted)
    raise Unavailable(f"The tags of topic {topic_id} keep changing on Discourse.")


def find_changed_tags(writer: Writer, topic_id: int, add: Collection[str], remove: Collection[str]) -> list[str] | None:
    """Return the topic's tags if the change has been made."""
    current = _read_tags(writer, topic_id)
    return _names(current) if _apply(current, add, remove) == current else None


def _replace(
    writer: Writer, topic_id: int, wanted: list[Any], original: list[Any], fresh_until: float, as_objects: bool
) -> Any:
    def check_fresh() -> None:
        if time.monotonic() > fresh_until:
            raise _Outdated

    tags = [tag if isinstance(tag, dict) else {"name": tag} for tag in wanted] if as_objects else _names(wanted)
    # Newer versions answer 409 if `original_tags` are no longer the topic's.
    body = {"tags": tags} | ({"original_tags": original} if original else {})
    return writer.write("PUT", f"/t/-/{topic_id}.json", body, check_fresh)


def _read_tags(writer: Writer, topic_id: int) -> list[Any]:
    return list(read_topic(writer, topic_id).get("tags") or [])


def _apply(current: list[Any], add: Collection[str], remove: Collection[str]) -> list[Any]:
    removed, present = set(map(fold, remove)), set(map(fold, _names(current)))
    kept = [tag for tag, name in zip(current, _names(current), strict=True) if fold(name) not in removed]
    return kept + [name for name in add if fold(name) not in present]


def _names(tags: list[Any]) -> list[str]:
    return [str(tag.get("name") if isinstance(tag, dict) else tag) for tag in tags]
