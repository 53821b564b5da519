"""Counting requests a minute, in Django's default cache."""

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
    def __init__(self, what: str, limit: int, wait_seconds: int) -> None:
        super().__init__(f"Too many {what}: the limit is {limit:,} a minute. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


@dataclass(frozen=True)
class RateLimit:
    what: str
    setting: str

    def count(self, client: str) -> None:
        """Count one, and raise `RateLimited` if it is one too many. A client's minute starts with its first."""
        key = self._key(client)
        if cache.add(f"{key}:ends", time.time() + _WINDOW_SECONDS, _WINDOW_SECONDS):
            cache.delete(key)
        cache.add(key, 0, _WINDOW_SECONDS)
        try:
            used = cache.incr(key)
        except ValueError:
            # The minute has just ended.
            return
        limit = int(conf.number(self.setting))
        if used > limit:
            wait = math.ceil(cache.get(f"{key}:ends", 0) - time.time())
            raise RateLimited(self.what, limit, max(wait, 1))

    def uncount(self, client: str) -> None:
        with suppress(ValueError):
            cache.decr(self._key(client))

    def _key(self, client: str) -> str:
        return f"postsfilter:{self.setting}:{hashlib.sha256(client.encode(errors='replace')).hexdigest()}"


REQUESTS = RateLimit("requests", "POSTSFILTER_REQUESTS_PER_MINUTE")
LOGINS = RateLimit("attempts to log in", "POSTSFILTER_LOGINS_PER_MINUTE")


def client_of(request: HttpRequest) -> str:
    """The login, else the address. X-Forwarded-For is the server's to trust or not."""
    # REST framework's UNAUTHENTICATED_USER may make it None.
    if getattr(request.user, "is_authenticated", False):
        return f"login {request.user.pk}"
    return f"address {request.META.get('REMOTE_ADDR')}"
