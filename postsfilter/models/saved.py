from django.conf import settings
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


class DashboardChoice(models.Model):
    """Whether a login's dashboard shows a saved filter. Without a row, it shows their own and no shared ones."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    saved_filter = models.ForeignKey(SavedFilter, models.CASCADE, related_name="+")
    shown = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "saved_filter"], name="pf_dashboard_choice_once")]

    def __str__(self) -> str:
        return f"{'+' if self.shown else '-'}{self.saved_filter}"
