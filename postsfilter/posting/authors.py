"""The member row behind an actor who writes."""

import secrets
from itertools import count
from typing import Any

from postsfilter.db.connection import lock_names
from postsfilter.language.names import fold
from postsfilter.models import Member
from postsfilter.permissions.guardian import Guardian, permission_denied

LOGIN_NEEDED = "Only a member who is logged in may write."


def check_not_suspended(guardian: Guardian) -> None:
    if guardian.access.is_suspended:
        raise permission_denied(guardian, f"{guardian} is suspended or deactivated on the forum, and may not write.")


def acting_member(guardian: Guardian) -> Member:
    """Call this inside `writing()`. A login, and the system actor, get a member at their first write."""
    check_not_suspended(guardian)
    if member := guardian.member:
        return member
    identity = guardian.access.identity
    if identity.built_in != "system" and not (identity.user is not None and guardian.is_logged_in):
        raise permission_denied(guardian, LOGIN_NEEDED)
    lock_names()
    if member := guardian.current().member:
        return member
    if identity.built_in == "system":
        return Member.objects.create(username=free_username("system"), system=True, admin=True)
    if Member.objects.filter(user=identity.user).exists():
        raise permission_denied(guardian, "This login's member has left the forum.")
    return create_own_member(identity.user)


def create_own_member(login: Any) -> Member:
    """Call this after `lock_names()`."""
    return Member.objects.create(username=free_username(_public_name(login)), user=login)


def _public_name(login: Any) -> str:
    """Many projects log in by e-mail address or phone number, of which no part may become public."""
    name = "_".join(str(login.get_username()).split())
    is_public = name and login.USERNAME_FIELD == "username" and "@" not in name
    return name if is_public else f"member-{secrets.token_hex(3)}"


def free_username(wanted: str) -> str:
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in candidates if not Member.objects.filter(key=fold(name)).exists())
