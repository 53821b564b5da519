"""Finding or creating the Member that an actor writes as."""

import secrets
from itertools import count
from typing import Any

from postsfilter.db.connection import lock_names
from postsfilter.language.names import fold
from postsfilter.models import Member
from postsfilter.permissions.guardian import Guardian, permission_denied

LOGIN_REQUIRED = "Only a member who is logged in may write."


def check_not_suspended(guardian: Guardian) -> None:
    if guardian.access.is_suspended:
        raise permission_denied(guardian, f"{guardian} is suspended or deactivated on the forum, and may not write.")


def get_or_create_member(guardian: Guardian) -> Member:
    """Return the actor's member, which a login or `system` gets on first writing. Call it in `write_transaction()`."""
    check_not_suspended(guardian)
    if member := guardian.member:
        return member
    identity = guardian.access.identity
    if identity.built_in != "system" and not (identity.user is not None and guardian.is_logged_in):
        raise permission_denied(guardian, LOGIN_REQUIRED)
    lock_names()
    # Another request may have created the member while this one waited for the lock.
    if member := guardian.without_snapshot().member:
        return member
    if identity.built_in == "system":
        return Member.objects.create(username=find_free_username("system"), system=True, admin=True)
    if Member.objects.filter(user=identity.user).exists():
        raise permission_denied(guardian, "This login's member has left the forum.")
    return create_member_for_user(identity.user)


def create_member_for_user(user: Any) -> Member:
    """Create a member for a Django user. Call this after `lock_names()`."""
    return Member.objects.create(username=find_free_username(_get_public_name(user)), user=user)


def _get_public_name(user: Any) -> str:
    """Return a name that is safe to show. No part of an e-mail address or phone number may become public."""
    name = "_".join(str(user.get_username()).split())
    is_public = name and user.USERNAME_FIELD == "username" and "@" not in name
    return name if is_public else f"member-{secrets.token_hex(3)}"


def find_free_username(base_name: str) -> str:
    candidates = (base_name if number == 1 else f"{base_name}-{number}" for number in count(1))
    return next(name for name in candidates if not Member.objects.filter(key=fold(name)).exists())
