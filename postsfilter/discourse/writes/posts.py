"""Creating a post or topic. Each ends in a hidden marker, by which a later try finds it."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from postsfilter.db.batches import batched
from postsfilter.discourse.errors import Refused, Unavailable
from postsfilter.discourse.sync.answers import IDS_PER_REQUEST, parse
from postsfilter.discourse.writes.target import read_posts, read_topic
from postsfilter.discourse.writes.writer import Writer
from postsfilter.models import AutomatedPost

Json = dict[str, Any]

# Stands for a post that waits for a moderator's approval, and has no id yet.
HELD: Json = {"id": None, "topic_id": None, "post_number": None, "topic_slug": None}

_MARKER = re.compile(AutomatedPost.MARKER_START + "([0-9a-f]{32}) -->")
# Discourse replaces a post number that is gone by the nearest one, which must not be that of the post we look for.
_NUMBERS_OF_OVERLAP = 10


def with_marker(raw: str, key: str) -> str:
    return f"{raw}\n\n{AutomatedPost.MARKER_START}{key} -->"


def marker_keys(raw: str) -> list[str]:
    return _MARKER.findall(raw)


def create_post(writer: Writer, key: str, fields: Json) -> Json:
    """`fields` are those of POST /posts.json: a reply if they have a `topic_id`, and otherwise a new topic."""
    body = fields | {"raw": with_marker(fields["raw"], key)} | ({} if "topic_id" in fields else {"external_id": key})

    def send(as_objects: bool) -> Any:
        tags = {"tags": [{"name": name} for name in fields["tags"]]} if as_objects else {}
        return writer.write("POST", "/posts.json", body | tags)

    answer = writer.with_tag_form(send) if fields.get("tags") else send(False)
    if isinstance(answer, dict) and answer.get("action") == "enqueued":
        return HELD
    return _identify(answer)


def find_post(writer: Writer, key: str, topic_id: int | None, after_number: int = 0, after_id: int = 0) -> Json | None:
    """Return the post that an earlier try made, if it did. A reply is looked for after that number, or else that id."""
    # The queue comes first. In the other order, a post that is approved between the two reads would be in neither.
    if _is_held(writer, key):
        return HELD
    if topic_id is None:
        if topic := writer.get_unless_gone(f"/t/external_id/{key}.json"):
            return _identify(next(iter(parse(topic, list[Json], "post_stream", "posts")), None))
    else:
        for post in _later_posts(writer, topic_id, after_number, after_id):
            if key in marker_keys(post.get("raw") or ""):
                return _identify(post)
    return None


def _is_held(writer: Writer, key: str) -> bool:
    try:
        answer = writer.get(f"/posts/{quote(writer.username, safe='')}/pending.json")
    except Refused:
        # Older versions lack this route, and a key with narrow scopes may not use it.
        return False
    return any(key in marker_keys(post.get("raw_text") or "") for post in parse(answer, list[Json], "pending_posts"))


def _later_posts(writer: Writer, topic_id: int, after_number: int, after_id: int) -> Iterator[Json]:
    if after_id and (stream := read_topic(writer, topic_id).get("post_stream", {}).get("stream")):
        for ids in batched((pk for pk in stream if pk > after_id), IDS_PER_REQUEST):
            yield from read_posts(writer, topic_id, {"post_ids[]": ids})
        return
    number = max(after_number - _NUMBERS_OF_OVERLAP, 1)
    while True:
        posts = read_posts(writer, topic_id, {"post_number": number, "asc": "true"})
        highest = max((parse(post, int, "post_number") for post in posts), default=0)
        if highest <= number:
            return
        yield from posts
        number = highest


def _identify(post: Any) -> Json:
    if not isinstance(post, dict) or not all(isinstance(post.get(name), int) for name in HELD if name != "topic_slug"):
        raise Unavailable("Discourse's answer is not a post.")
    return {name: post.get(name) for name in HELD}
