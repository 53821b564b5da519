"""Takes webhooks. Each is only a hint to fetch something again, so one that is late or repeated does no harm."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from postsfilter.discourse.sync import SYNC_TASK, pending, stored
from postsfilter.discourse.sync.pending import Kind
from postsfilter.models import FIRST_LOCAL_ID, TaskState, Topic

# For each type of payload, the kind of object to read and the field that has its id.
_SUBJECTS = {
    "user": (Kind.MEMBER, "id"),
    "user_promoted": (Kind.MEMBER, "id"),
    "group_user": (Kind.MEMBER, "user_id"),
    "category": (Kind.CATEGORY, "id"),
}


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def take_hint(payload: Mapping[str, Any]) -> None:
    """Queue what a webhook's body names. The headers are not signed, so they are not read."""
    for type_name, fields in payload.items():
        if not isinstance(fields, dict):
            continue
        if type_name in _SUBJECTS:
            kind, id_field = _SUBJECTS[type_name]
            pending.add(kind, filter(None, [_read_id(fields, id_field)]), urgent=True)
        elif type_name == "tag":
            pending.add(Kind.TAG_LIST, [0], urgent=True)
        elif type_name == "group":
            TaskState.objects.filter(name=SYNC_TASK, failures=0).update(due_at=timezone.now())
        elif type_name == "topic":
            _queue_topic(_read_id(fields, "id"), 0, fields.get("archetype"))
        else:
            # A post, a like, a solution, an assignment, or a plugin's event that names a topic.
            subject = fields["post"] if isinstance(fields.get("post"), dict) else fields
            post_id = _read_id(subject, "id" if "post_number" in subject else "post_id")
            _queue_topic(_read_id(subject, "topic_id"), post_id, subject.get("topic_archetype"))


def _read_id(fields: Mapping[str, Any], name: str) -> int:
    value = fields.get(name)
    return value if type(value) is int and abs(value) < FIRST_LOCAL_ID else 0


def _queue_topic(topic_id: int, post_id: int, archetype: object) -> None:
    """A private message is not even queued, unless it used to be a topic, which must now leave the mirror."""
    is_known = bool(stored.live_ids(Topic, [topic_id]))
    if topic_id and (is_known or archetype not in ("private_message", None)):
        pending.add_posts([(topic_id, post_id)], urgent=True)
