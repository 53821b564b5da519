"""Which saved filters a login's dashboard shows."""

from typing import Any

from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.models import DashboardChoice, SavedFilter
from postsfilter.permissions.guardian import Guardian


def list_choices(guardian: Guardian, user: Any) -> list[tuple[SavedFilter, bool]]:
    """Each saved filter that the guardian may use, and whether the login's dashboard shows it."""
    rows = DashboardChoice.objects.filter(user=user) if user.is_authenticated else DashboardChoice.objects.none()
    chosen = dict(rows.values_list("saved_filter_id", "shown"))
    member = guardian.member
    return [
        (saved, chosen.get(saved.pk, member is not None and saved.owner_id == member.pk))
        for saved in guardian.saved_filters().order_by("key", "id")
    ]


def choose(guardian: Guardian, user: Any, saved_id: int, shown: bool) -> None:
    with write_transaction():
        # Deleting a saved filter takes this lock too, so the filter cannot vanish before the row is stored.
        lock_names()
        saved = guardian.get(guardian.saved_filters(), saved_id)
        DashboardChoice.objects.update_or_create(user=user, saved_filter=saved, defaults={"shown": shown})
