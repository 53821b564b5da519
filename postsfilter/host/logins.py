"""Links each of a host's logins to the member that was made from it."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth import get_user_model
from django.utils import timezone

from postsfilter.db.bulk import update_rows
from postsfilter.db.connection import lock_names
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import Member
from postsfilter.people.linking import link
from postsfilter.permissions.guardian import Guardian


def find_wrong_links(logins: Mapping[int, Any]) -> dict[int, Any]:
    """Take the wanted login of each member, or None, and return the present login of those that have another."""
    stored = Member.objects.filter(in_ids("id", logins)).values_list("id", "user_id")
    return {member_id: login_id for member_id, login_id in stored if login_id != logins[member_id]}


def link_logins(logins: Mapping[int, Any], summary: Summary) -> None:
    """Give each member its login, or none. Call it in `write_transaction()`."""
    if not find_wrong_links(logins):
        return
    lock_names()
    wrong = find_wrong_links(logins)
    wanted_ids = [logins[member_id] for member_id in wrong if logins[member_id] is not None]
    linked_elsewhere = set(Member.objects.filter(user_id__in=wanted_ids).values_list("user_id", flat=True))
    new = {pk for pk, present in wrong.items() if present is None and logins[pk] not in linked_elsewhere}
    update_rows(Member, [{"id": pk, "user_id": logins[pk], "linked_at": timezone.now()} for pk in new])
    # The few others have saved filters to take along, and tokens to lose.
    system, users = Guardian.for_username("system"), get_user_model()._base_manager
    for member_id in wrong.keys() - new:
        member = Member.objects.get(pk=member_id)
        if logins[member_id] is not None:
            link(system, users.get(pk=logins[member_id]), member)
        elif member.user:
            link(system, member.user, None)
    summary.count("logins", "linked", len(wanted_ids))
    summary.count("logins", "unlinked", len(wrong) - len(wanted_ids))
