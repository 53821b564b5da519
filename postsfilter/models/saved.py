from django.db import models
from django.utils import timezone

from postsfilter.models.base import Named
from postsfilter.models.people import Member


class SavedFilter(Named):
    """A query that others refer to as `saved:NAME`. It runs as whoever uses it, never as its owner."""

    name = models.TextField()
    query = models.TextField(blank=True)
    owner = models.ForeignKey(Member, models.PROTECT, related_name="saved_filters", db_index=False)
    # If this is before the owner's `linked_at`, the member had the filter before the present login was linked.
    owned_since = models.DateTimeField(default=timezone.now, editable=False)
    shared = models.BooleanField(default=False)
    # Counts changes, so that an edit based on a stale copy can be refused.
    revision = models.IntegerField(default=1, editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "key"], name="pf_saved_own_name"),
            models.UniqueConstraint(fields=["key"], condition=models.Q(shared=True), name="pf_saved_shared_name"),
        ]
