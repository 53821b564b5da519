"""Serving a request that writes only once, however often a double click or a retry sends it."""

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
# How long a repeat waits for the first request, counted from the start of that one.
WAIT = timedelta(seconds=30)
_POLL_SECONDS = 0.05

Response = TypeVar("Response")


def digest(*parts: object) -> str:
    """Keyed, because a form may hold a password."""
    return salted_hmac(__name__, ascii(parts), algorithm="sha256").hexdigest()


def serve_once(
    key: str,
    request_digest: str,
    serve: Callable[[], Response],
    record: Callable[[Response], Any],
    replay: Callable[[Any], Response],
) -> Response:
    """`record` gives a response as JSON for `replay`, or None if it was a refusal, which may be tried again."""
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
    """The request's row, and whether this call made it. A row made by another is returned once it has its answer."""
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
