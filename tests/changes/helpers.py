from datetime import timedelta

from django.db import connection
from django.utils import timezone

from postsfilter.changes import assign_positions, record
from postsfilter.models import Event


def logged(*fields):
    """The whole log in order, as tuples of these fields or as the values of a single one."""
    assign_positions()
    return list(Event.objects.order_by("position").values_list(*fields, flat=len(fields) == 1))


def log_events(*post_ids, type="post.liked", days_ago=0):
    moment = timezone.now() - timedelta(days=days_ago)
    record(Event(type=type, post_id=post_id, created_at=moment) for post_id in post_ids)


def in_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()
