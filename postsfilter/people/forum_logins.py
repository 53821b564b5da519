"""Finding or making the login for a member whom the forum has vouched for."""

import logging
from itertools import count
from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, models
from django.utils import timezone

from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.errors import NotAllowed
from postsfilter.models import ForumLogin, Member
from postsfilter.people.administering import is_superuser
from postsfilter.people.logins import are_managed_here

logger = logging.getLogger(__name__)

_MAX_NAME_CHARACTERS = 150


def get_or_create_login(member_id: int) -> Any:
    """Return the login of the member with this id on the forum. Raise NotAllowed if the forum may not open it."""
    with write_transaction():
        lock_names()
        member = Member.objects.filter(pk=member_id, imported=True, deleted=False, system=False).first()
        if member is None or member.is_suspended:
            raise NotAllowed("Your account on the forum is suspended, deactivated or gone.")
        if member.user is None:
            member.user, member.linked_at = _create_login(member), timezone.now()
            member.save(update_fields=["user", "linked_at"])
        else:
            _check_may_enter(member.user, member)
        ForumLogin.objects.update_or_create(user=member.user, defaults={"external_id": member.pk})
        return member.user


def _check_may_enter(login: Any, member: Member) -> None:
    """A login that an admin has linked is entered only if it gives nothing beyond the member's own rights."""
    if not getattr(login, "is_active", True):
        raise NotAllowed("An admin has disabled your login on this site.")
    # A host project's own user is also an account in the rest of that project, which the forum has no say over.
    is_only_ours = are_managed_here() or ForumLogin.objects.filter(user=login, external_id=member.pk).exists()
    if is_superuser(login) or getattr(login, "is_staff", False) or not is_only_ours:
        raise NotAllowed(
            "Your forum account is linked to a login that has rights of its own on this site, so the forum cannot"
            " open it. Log in with that login's password."
        )


def _create_login(member: Member) -> Any:
    model: Any = get_user_model()
    login = model()
    try:
        setattr(login, model.USERNAME_FIELD, _find_free_value(model, model.USERNAME_FIELD, member))
        for field in model._meta.fields:
            if field.name == model.get_email_field_name() and field.unique and not field.null:
                setattr(login, field.name, _find_free_value(model, field.name, member))
        login.set_unusable_password()
        login.save()
    except (IntegrityError, DataError, ValidationError, ValueError) as error:
        logger.error("No login could be made for the forum's user %s: %r", member.pk, error)
        raise NotAllowed("This site cannot make a login for you. The server's log says why.") from None
    return login


def _find_free_value(model: Any, field_name: str, member: Member) -> str:
    """The suffix keeps a member from taking a name such as `admin`, which an operator may later give rights to."""
    field = model._meta.get_field(field_name)
    is_email = isinstance(field, models.EmailField) or field_name == model.get_email_field_name()
    # No mail can be sent to the reserved domain .invalid.
    name, domain = (f"member-{member.pk}", "@forum.invalid") if is_email else (member.username, "@forum")
    suffixes = (domain if number == 1 else f"-{number}{domain}" for number in count(1))
    limit = field.max_length or _MAX_NAME_CHARACTERS
    values = (model.normalize_username(name)[: max(limit - len(suffix), 0)] + suffix for suffix in suffixes)
    logins = model._base_manager
    return str(next(value for value in values if not logins.filter(**{f"{field_name}__iexact": value}).exists()))
