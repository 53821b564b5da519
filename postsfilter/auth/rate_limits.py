"""Per-minute rate limits, counted in Django's default cache unless the stand-alone site has put in its own counter."""

import hashlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.cache import cache
from django.http import HttpRequest

from postsfilter import conf
from postsfilter.errors import PostsFilterError

WINDOW_SECONDS = 60


class RateLimited(PostsFilterError):
    def __init__(self, noun: str, limit: int, wait_seconds: int) -> None:
        super().__init__(f"Too many {noun}: the limit is {limit:,} a minute. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


class CacheCounter:
    def add(self, key: str) -> tuple[int, float]:
        """Count one, and return the key's count and the time at which its minute ends. The first starts the minute."""
        if cache.add(f"{key}:ends", time.time() + WINDOW_SECONDS, WINDOW_SECONDS):
            cache.delete(key)
        cache.add(key, 0, WINDOW_SECONDS)
        try:
            return cache.incr(key), cache.get(f"{key}:ends", 0)
        except ValueError:
            # The minute has just ended.
            return 0, 0

    def subtract(self, key: str) -> None:
        with suppress(ValueError):
            cache.decr(key)


# The stand-alone site replaces this.
counter = CacheCounter()


@dataclass(frozen=True)
class RateLimit:
    noun: str
    setting: str

    def count(self, client: str) -> None:
        """Count a request, and raise `RateLimited` if it is over the limit."""
        used, ends_at = counter.add(self._key(client))
        if used > (limit := int(conf.get_number(self.setting))):
            raise RateLimited(self.noun, limit, max(math.ceil(ends_at - time.time()), 1))

    def uncount(self, client: str) -> None:
        counter.subtract(self._key(client))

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
