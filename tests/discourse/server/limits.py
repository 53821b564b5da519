"""Rate limits, and their two shapes of 429."""

import math
import time
from collections import defaultdict, deque

from tests.discourse.server.web import TEXT, Refusal, Response

_CODES = {"key": "admin_api_key_rate_limit", "ip": "ip_10_secs_limit"}


def too_many_requests(bucket, seconds):
    """The limit per IP address answers in plain text, and all others in JSON."""
    message = f"You've performed this action too many times. Please wait {seconds} seconds before trying again."
    if bucket == "ip":
        response = Response(429, f"Slow down, too many requests from this IP address.\n{message}\n".encode(), TEXT)
    else:
        extras = {"wait_seconds": seconds, "time_left": f"{seconds} seconds"}
        response = Response.json({"errors": [message], "error_type": "rate_limit", "extras": extras}, 429)
    response.headers["Retry-After"] = str(seconds)
    if bucket in _CODES:
        response.headers["Discourse-Rate-Limit-Error-Code"] = _CODES[bucket]
    return response


class RateLimiter:
    def __init__(self, forum):
        self._forum = forum
        self._times = defaultdict(deque)

    def check(self, bucket, count=True):
        if not (limit := self._forum.config("rate_limits", {}).get(bucket)):
            return
        (allowed, window), times, now = limit, self._times[bucket], time.monotonic()
        while times and times[0] <= now - window:
            times.popleft()
        if len(times) >= allowed:
            raise Refusal(too_many_requests(bucket, math.ceil(times[0] + window - now if times else window)))
        if count:
            times.append(now)
