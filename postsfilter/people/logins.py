"""Finding logins and, on the stand-alone site, making and changing them. Change them inside `administering()`."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from postsfilter.confirmation import fingerprint
from postsfilter.content.validation import clean_line, clean_text
from postsfilter.errors import InvalidInput, NotFound
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.models import ForumLogin, Member
from postsfilter.people.administering import is_superuser
from postsfilter.permissions.guardian import Guardian, permission_denied

MAX_LOGIN_CHARACTERS = 254
MAX_PASSWORD_CHARACTERS = 1_000


def are_managed_here() -> bool:
    """True on the stand-alone site. A host project creates its own users, and keeps their passwords."""
    return apps.is_installed("postsfilter.site")


def lists_every_login(guardian: Guardian) -> bool:
    """Being the forum's admin gives no right to a host project's list of users."""
    caller, options = guardian.access.identity.user, get_user_model()._meta
    may_view = hasattr(caller, "has_perm") and caller.has_perm(f"{options.app_label}.view_{options.model_name}")
    return are_managed_here() or is_superuser(caller) or may_view


def search_logins(guardian: Guardian, text: str = "") -> QuerySet[Any]:
    """Logins whose name, or whose member's name, contains the text. An unlisted login needs its whole name."""
    model = get_user_model()
    condition = Q() if lists_every_login(guardian) else Q(postsfilter_member__isnull=False)
    if text.strip():
        text = clean_line("A search", text, MAX_LOGIN_CHARACTERS)
        by_member = Q(postsfilter_member__key__contains=fold(text.removeprefix("@")))
        condition &= Q(**{f"{model.USERNAME_FIELD}__icontains": text}) | by_member
        condition |= Q(**{f"{model.USERNAME_FIELD}__iexact": text})
    return model._default_manager.filter(condition).order_by(model.USERNAME_FIELD, "pk")


def find_login(name: str) -> Any:
    model = get_user_model()
    try:
        return model._default_manager.get(**{model.USERNAME_FIELD: clean_text("A login", name, MAX_LOGIN_CHARACTERS)})
    except (model.DoesNotExist, ValidationError, ValueError):
        raise NotFound(f"No login is called {quote(name)}.") from None


def revision_of(login: Any) -> str:
    """Changes whenever the login does, so that a stale form can be refused."""
    fields = (getattr(login, name, None) for name in ("pk", "email", "password", "is_active", "is_superuser"))
    return fingerprint(*fields, list(Member.objects.filter(user=login).values_list("id", flat=True)))


def create_login(guardian: Guardian, name: str, email: str, password: str) -> Any:
    _check_managed_here(guardian)
    model = get_user_model()
    name = model.normalize_username(clean_line("A login's name", name, MAX_LOGIN_CHARACTERS))
    if model._default_manager.filter(username__iexact=name).exists():
        raise InvalidInput(f"A login is already called {quote(name)}. Choose another name.")
    login = model(username=name, email=email.strip())
    _store(login, password)
    return login


def may_change(guardian: Guardian, login: Any) -> bool:
    """Whoever sets a password can take the login over, with any rights that it has in Django's admin."""
    caller = guardian.access.identity.user
    if not are_managed_here():
        return False
    return is_superuser(caller) or login == caller or not (login.is_superuser or login.is_staff)


def change_login(
    guardian: Guardian,
    login: Any,
    *,
    email: str | None = None,
    password: str | None = None,
    active: bool | None = None,
    superuser: bool | None = None,
) -> None:
    _check_managed_here(guardian)
    caller = guardian.access.identity.user
    if not may_change(guardian, login) or (superuser is not None and not is_superuser(caller)):
        raise permission_denied(
            guardian, "Only a superuser may make a superuser, or change a login that can open Django's admin."
        )
    # Nobody can disable or demote themselves, so the last admin and the last superuser always remain.
    if login.pk == caller.pk and (password, active, superuser) != (None, None, None):
        raise permission_denied(
            guardian, "Another admin must do this to your own login. You can change your password in Settings."
        )
    login.email = login.email if email is None else email.strip()
    login.is_active = login.is_active if active is None else active
    if superuser is not None:
        login.is_superuser = login.is_staff = superuser
    _store(login, password)
    if password is not None:
        # The admin now vouches for the login, and the sessions that came through the forum have ended.
        ForumLogin.objects.filter(user=login).delete()


def _check_managed_here(guardian: Guardian) -> None:
    if not are_managed_here():
        raise permission_denied(
            guardian, "This project manages its logins itself. Here you can only choose their members."
        )


def _store(login: Any, password: str | None) -> None:
    try:
        login.clean_fields(exclude=["password", "username"] if login.pk else ["password"])
        if password is not None:
            validate_password(clean_text("A password", password, MAX_PASSWORD_CHARACTERS), login)
            login.set_password(password)
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    login.save()
