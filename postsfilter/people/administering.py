"""Who may change logins, members and groups, and the transaction in which they do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Q

from postsfilter.confirmation import Consequence, require_confirmation
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.errors import InvalidInput
from postsfilter.permissions.guardian import Guardian, permission_denied

ADMINS_ONLY = "Only admins may manage people."


def is_superuser(login: Any) -> bool:
    """A host project's user model may lack the field."""
    return bool(getattr(login, "is_superuser", False))


@contextmanager
def administering(guardian: Guardian, confirmation: str = "") -> Iterator[list[Consequence]]:
    """The transaction for one change by an admin. Side effects added to the list undo it, unless confirmed."""
    with write_transaction():
        # One admin at a time, so that two cannot remove each other.
        lock_names()
        if not _is_admin_now(guardian):
            raise permission_denied(guardian, ADMINS_ONLY)
        consequences: list[Consequence] = []
        yield consequences
        if not _is_admin_now(guardian):
            if not any(_find_admins()):
                raise InvalidInput("No login would be an admin any more. Make another one an admin first.")
            consequences.append(Consequence("You will no longer be an admin, and cannot undo this yourself."))
        require_confirmation(consequences, confirmation)


def _is_admin_now(guardian: Guardian) -> bool:
    """Reads the login again, because the guardian's copy is from the start of the request."""
    login = guardian.access.identity.user
    return Guardian(get_user_model()._default_manager.filter(pk=login.pk).first()).is_admin


def _find_admins() -> Iterator[Any]:
    logins = get_user_model()
    candidates = Q(postsfilter_member__admin=True)
    if any(field.name == "is_superuser" for field in logins._meta.fields):
        candidates |= Q(is_superuser=True)
    return (login for login in logins._default_manager.filter(candidates) if Guardian(login).is_admin)


def list_admin_addresses() -> list[str]:
    """The e-mail addresses of the admins who have one."""
    addresses = (getattr(login, login.get_email_field_name(), "") for login in _find_admins())
    return sorted({address for address in addresses if address and not address.endswith(".invalid")})
