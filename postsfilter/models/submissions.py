from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """An idempotency record: a write request and its response, which is replayed if the request is repeated."""

    key = models.CharField(max_length=64, unique=True)
    request_digest = models.CharField(max_length=64)
    # None while the first request is still being served.
    answer = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key
