"""Per-minute rate limits, counted in Django's default cache."""

import hashlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.cache import cache
from django.http import HttpRequest

from postsfilter import conf
from postsfilter.errors import PostsFilterError

_WINDOW_SECONDS = 60


class RateLimited(PostsFilterError):
    def __init__(self, noun: str, limit: int, wait_seconds: int) -> None:
        super().__init__(f"Too many {noun}: the limit is {limit:,} a minute. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


@dataclass(frozen=True)
class RateLimit:
    noun: str
    setting: str

    def count(self, client: str) -> None:
        """Count a request, and raise `RateLimited` if it is over the limit. A client's first one starts its minute."""
        key = self._key(client)
        if cache.add(f"{key}:ends", time.time() + _WINDOW_SECONDS, _WINDOW_SECONDS):
            cache.delete(key)
        cache.add(key, 0, _WINDOW_SECONDS)
        try:
            used = cache.incr(key)
        except ValueError:
            # The minute has just ended.
            return
        limit = int(conf.get_number(self.setting))
        if used > limit:
            wait = math.ceil(cache.get(f"{key}:ends", 0) - time.time())
            raise RateLimited(self.noun, limit, max(wait, 1))

    def uncount(self, client: str) -> None:
        with suppress(ValueError):
            cache.decr(self._key(client))

    def _key(self, client: str) -> str:
        return f"postsfilter:{self.setting}:{hashlib.sha256(client.encode(errors='replace')).hexdigest()}"


REQUESTS = RateLimit("requests", "POSTSFILTER_REQUESTS_PER_MINUTE")
LOGINS = RateLimit("attempts to log in", "POSTSFILTER_LOGINS_PER_MINUTE")


def get_client_id(request: HttpRequest) -> str:
    """Identify a client by its login, else by its IP address. Trusting X-Forwarded-For is left to the server."""
    # DRF's UNAUTHENTICATED_USER setting may make the user None.
    if getattr(request.user, "is_authenticated", False):
        return f"login {request.user.pk}"
    return f"address {request.META.get('REMOTE_ADDR')}"
