"""The limit on requests to the forum, which all our processes share through the database."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from enum import Enum

from django.db import transaction
from django.utils import timezone

from postsfilter import conf
from postsfilter.db.connection import forum_connection
from postsfilter.models import DiscourseRequest

_WINDOW = timedelta(minutes=1)
_ADVISORY_LOCK = int.from_bytes(b"pf-disco")


class Priority(Enum):
    """The share of a minute's budget that may have been used when a request is made. The rest is kept for others."""

    WRITE = 1.0
    PROMPT = 0.9
    BACKGROUND = 0.7


def requests_per_minute(priority: Priority = Priority.WRITE) -> int:
    return max(math.floor(conf.get_number("POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE") * priority.value), 1)


def take(priority: Priority) -> float:
    """Take one request from the budget and return 0, or else return the seconds to wait before asking again."""
    with _locked():
        now = timezone.now()
        pauses = DiscourseRequest.objects.filter(is_pause=True, at__gt=now)
        if until := pauses.order_by("-at").values_list("at", flat=True).first():
            return (until - now).total_seconds()
        limit = requests_per_minute(priority)
        recent = DiscourseRequest.objects.filter(is_pause=False).order_by("-at").values_list("at", flat=True)
        if blocking := list(recent[limit - 1 : limit]):
            return max((blocking[0] + _WINDOW - now).total_seconds(), 0.01)
        DiscourseRequest.objects.create(at=now)
        return 0


def pause(seconds: float) -> None:
    """Make every process wait, because the forum has asked for that."""
    DiscourseRequest.objects.create(at=timezone.now() + timedelta(seconds=seconds), is_pause=True)


@contextmanager
def _locked() -> Iterator[None]:
    connection = forum_connection()
    with transaction.atomic(connection.alias):
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
        # On SQLite, this first write takes the lock.
        DiscourseRequest.objects.filter(at__lte=timezone.now() - _WINDOW).delete()
        yield
