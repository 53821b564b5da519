"""Carrying out a write only once, however often a double click or a retry sends the request."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.crypto import salted_hmac

from postsfilter.errors import Conflict
from postsfilter.models import Submission

MAX_KEY_CHARACTERS = 255
RETENTION = timedelta(days=1)
# How long a repeat waits for the first request to finish, counted from the start of the first.
WAIT = timedelta(seconds=30)
_POLL_SECONDS = 0.05

Response = TypeVar("Response")


def digest(*parts: object) -> str:
    """An HMAC rather than a plain hash, because a form may hold a password."""
    return salted_hmac("postsfilter.api.idempotency", ascii(parts), algorithm="sha256").hexdigest()


def serve_once(
    key: str,
    request_digest: str,
    serve: Callable[[], Response],
    record: Callable[[Response], Any],
    replay: Callable[[Any], Response],
) -> Response:
    """Call `serve` for the first request with this key, and `replay` for each repeat.

    `record` turns the response into JSON for `replay`. It returns None for a refusal, which may then be tried again.
    """
    submission, is_first = _claim(key, request_digest)
    if not is_first:
        return replay(submission.answer)
    try:
        response = serve()
        submission.answer = record(response)
    finally:
        if submission.answer is None:
            submission.delete()
        else:
            submission.save(update_fields=["answer"])
    return response


def _claim(key: str, request_digest: str) -> tuple[Submission, bool]:
    """Return the key's row and whether this call created it. If another request did, first wait for its answer."""
    Submission.objects.filter(created_at__lt=timezone.now() - RETENTION).delete()
    while True:
        submission, is_first = Submission.objects.get_or_create(key=key, defaults={"request_digest": request_digest})
        if submission.request_digest != request_digest:
            raise Conflict("This Idempotency-Key has been used for a different request. Send a new key.")
        if is_first or submission.answer is not None:
            return submission, is_first
        if timezone.now() - submission.created_at > WAIT:
            raise Conflict("This was sent before, and has not finished. Check whether it took effect.")
        time.sleep(_POLL_SECONDS)
