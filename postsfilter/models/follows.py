from uuid import uuid4

from django.conf import settings
from django.db import models

from postsfilter.models.saved import SavedFilter


class Follow(models.Model):
    """A login's feed of a saved filter, or their regular e-mail of its new matches. Deleting it ends its links."""

    class Kind(models.TextChoices):
        FEED = "feed"
        DAILY = "daily"
        WEEKLY = "weekly"

    uid = models.UUIDField(default=uuid4, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    saved_filter = models.ForeignKey(SavedFilter, models.CASCADE, related_name="+")
    kind = models.TextField(choices=Kind.choices)
    # The rest is for e-mail. `site_url` is for its links, where POSTSFILTER_BASE_URL is not set.
    site_url = models.TextField(blank=True)
    # For a login without an address of its own: the one that the forum gave when the follower logged in.
    address = models.TextField(blank=True)
    next_at = models.DateTimeField(null=True, db_index=True)
    # The latest matches at the last e-mail. If there were more, `seen_since` is the time of the oldest of these.
    seen_ids = models.JSONField(default=list)
    seen_since = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "saved_filter", "kind"], name="pf_follow_once")]

    def __str__(self) -> str:
        return f"{self.kind} of {self.saved_filter}"
