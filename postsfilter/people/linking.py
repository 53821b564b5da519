"""Changing the member that a login acts as.

Saved filters that were made while a login was linked follow that login to its next member, and tokens from that time
are revoked. What the member had before the link stays with the member.
"""

from itertools import count
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils import timezone

from postsfilter.confirmation import Consequence
from postsfilter.content.validation import MAX_NAME_CHARACTERS
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.models import Member, SavedFilter
from postsfilter.people.administering import is_superuser
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.posting.authors import create_member_for_user
from postsfilter.saved_filters.dependents import Dependents


def may_link(guardian: Guardian, login: Any) -> bool:
    """Only a superuser, or the command line, decides whom a superuser writes as."""
    identity = guardian.access.identity
    return not is_superuser(login) or is_superuser(identity.user) or identity.built_in == "system"


def link(guardian: Guardian, login: Any, member: Member | None) -> list[Consequence]:
    """Make the login act as the member, or as none. Returns the side effects. Call it after `lock_names()`."""
    previous = Member.objects.filter(user=login).first()
    if previous == member:
        return []
    displaced = member.user if member else None
    for affected_login in (login, displaced):
        if not may_link(guardian, affected_login):
            raise permission_denied(
                guardian, f"{_name(affected_login)} is a superuser. Only a superuser may change its member."
            )
    affected = SavedFilter.objects.filter(owner__in=filter(None, (previous, member)))
    dependents = Dependents(guardian, affected.values_list("id", flat=True))
    consequences: list[Consequence] = []
    if member and displaced:
        consequences.append(
            Consequence(
                f"@{member} already has the login {_name(displaced)}, which will lose the member's groups and rights."
                " It keeps the saved filters that it made."
            )
        )
        _attach(displaced, None, _detach(member, consequences), consequences)
    filters = _detach(previous, consequences) if previous else []
    consequences += _sharing_warnings(login, member) if member else []
    _attach(login, member, filters, consequences)
    return consequences + dependents.consequences()


def _detach(member: Member, consequences: list[Consequence]) -> list[SavedFilter]:
    """Takes the login off the member, and returns the login's saved filters."""
    filters, tokens = member.saved_filters.all(), member.tokens.all()
    if member.linked_at:
        filters = filters.filter(owned_since__gte=member.linked_at)
        tokens = tokens.filter(created_at__gte=member.linked_at)
    if revoked := tokens.count():
        consequences.append(
            Consequence(
                f"{_pluralized(revoked, 'API token')} for @{member} will be revoked, so that {_name(member.user)} does"
                " not keep the member's rights."
            )
        )
        tokens.delete()
    member.user, member.linked_at = None, None
    member.save(update_fields=["user", "linked_at"])
    return list(filters)


def _sharing_warnings(login: Any, member: Member) -> list[Consequence]:
    sentences = []
    if private := member.saved_filters.filter(shared=False).count():
        sentences.append(
            f"{_name(login)} will be able to read and change {_pluralized(private, 'private filter')} of @{member}."
        )
    if tokens := member.tokens.count():
        sentences.append(
            f"@{member} has {_pluralized(tokens, 'API token')}, which can read the private filters of {_name(login)}."
        )
    return list(map(Consequence, sentences))


def _attach(login: Any, member: Member | None, filters: list[SavedFilter], consequences: list[Consequence]) -> None:
    # Saved filters need an owner.
    member = member or (create_member_for_user(login) if filters else None)
    if member is None:
        return
    member.user, member.linked_at = login, timezone.now()
    member.save(update_fields=["user", "linked_at"])
    existing = {saved.key: saved for saved in member.saved_filters.all()}
    taken = {*existing, *(saved.key for saved in filters)}
    clashes = [saved for saved in filters if saved.key in existing]
    for saved in filters:
        saved.owner, saved.owned_since = member, member.linked_at
        if saved in clashes:
            # The private one is renamed, because others refer to a shared one by name. Two shared never clash.
            _rename_with_number(existing[saved.key] if saved.shared else saved, taken)
        saved.save(update_fields=["owner", "owned_since"])
    if clashes:
        consequences.append(
            Consequence(
                f"{_name(login)} and @{member} have saved filters of the same name, so"
                f" {_pluralized(len(clashes), 'private filter')} will get a number after the name."
            )
        )


def _rename_with_number(saved: SavedFilter, taken: set[str]) -> None:
    suffixes = (f" ({number})" for number in count(2))
    names = (saved.name[: MAX_NAME_CHARACTERS - len(suffix)] + suffix for suffix in suffixes)
    saved.name = next(name for name in names if fold(name) not in taken)
    saved.revision += 1
    saved.save()
    taken.add(saved.key)


def _name(login: Any) -> str:
    return quote(str(login.get_username()))


def _pluralized(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"
