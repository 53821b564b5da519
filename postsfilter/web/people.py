"""The People page: the list of logins and, with `?login=NAME`, one of them."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from postsfilter.api.errors import ERROR_STATUSES
from postsfilter.confirmation import Unconfirmed
from postsfilter.errors import Conflict, InvalidInput, NotAllowed
from postsfilter.models import Member
from postsfilter.people import logins
from postsfilter.people.administering import ADMINS_ONLY, administering, is_superuser
from postsfilter.people.linking import link, may_link
from postsfilter.people.names import create_member, find_member
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.web.pages import Visit, page

_PAGE_SIZE = 50
_STALE_MESSAGE = (
    "This login has changed since you opened the page, so nothing was saved. Check it above, and try again."
)
_SUCCESS_MESSAGES = {
    "add": "The login was added.",
    "link": "The member was saved.",
    "unlink": "The member was removed.",
    "email": "The e-mail address was saved.",
    "password": "The password was set, and the login's sessions have ended. Its API tokens still work.",
    "disable": "The login was disabled.",
    "enable": "The login was enabled.",
    "promote": "The login is now a superuser.",
    "demote": "The login is no longer a superuser.",
}


@dataclass
class Person:
    """A login as the page shows it."""

    login: Any
    url: str

    def __post_init__(self) -> None:
        self.guardian = Guardian(self.login).snapshot()
        # Not `guardian.member`, which is None for a disabled login and for a member who has left.
        self.member = Member.objects.filter(user=self.login).first()
        self.is_active = getattr(self.login, "is_active", True)
        self.is_superuser = is_superuser(self.login)

    @property
    def role(self) -> str:
        roles = {
            "Disabled": not self.is_active,
            "Superuser": self.is_superuser,
            "Suspended": self.guardian.access.is_suspended,
            "Admin": self.guardian.is_admin,
            "Moderator": self.guardian.is_staff,
            "Member": self.guardian.member is not None,
        }
        return next((role for role, applies in roles.items() if applies), "Logged in only")

    @property
    def actor(self) -> str:
        """The "view as" name that sees the same posts as this login. Empty for a disabled login."""
        if not self.is_active:
            return ""
        if self.is_superuser:
            return "system"
        return f"@{self.guardian.member}" if self.guardian.member else "logged_in"


@sensitive_post_parameters("password")
@page("GET", "POST", needs_login=True)
def people(visit: Visit) -> HttpResponseBase:
    if not visit.caller.is_admin:
        raise permission_denied(visit.caller, ADMINS_ONLY)
    name, form = visit.request.GET.get("login"), visit.request.POST
    if visit.request.method != "POST":
        return _render(visit, name, {"done": _SUCCESS_MESSAGES.get(visit.request.GET.get("done", ""))})
    action = form.get("change", "")
    try:
        with administering(visit.caller, form.get("confirmation", "")) as consequences:
            if name is None:
                fields = {field: form.get(field, "") for field in ("name", "email", "password")}
                login = logins.create_login(visit.caller, **fields)
            else:
                login = _find_unchanged_login(name, form)
            if action in ("add", "link", "unlink"):
                consequences += link(visit.caller, login, _chosen_member(form, action))
            else:
                logins.change_login(visit.caller, login, **_login_changes(form, action))
    except Unconfirmed as question:
        return _render(visit, name, {"sent": form, "question": question}, 409)
    except (Conflict, InvalidInput, NotAllowed) as error:
        return _render(visit, name, {"sent": form, "error": str(error)}, ERROR_STATUSES.get(type(error), 400))
    if not visit.caller.without_snapshot().is_admin:
        return redirect("postsfilter:settings")
    return redirect(visit.url("people", login=login.get_username(), done=action))


def _find_unchanged_login(name: str, form: QueryDict) -> Any:
    login = logins.find_login(name)
    if form.get("revision") != logins.revision_of(login):
        raise Conflict(_STALE_MESSAGE)
    return login


def _chosen_member(form: QueryDict, action: str) -> Member | None:
    name = form.get("member", "")
    if action == "unlink" or (action == "add" and not name.strip() and not form.get("new_member")):
        return None
    return create_member(name) if form.get("new_member") else find_member(name)


def _login_changes(form: QueryDict, action: str) -> dict[str, Any]:
    if action in ("email", "password"):
        return {action: form.get(action, "")}
    if action in ("disable", "enable"):
        return {"active": action == "enable"}
    if action in ("promote", "demote"):
        return {"superuser": action == "promote"}
    raise InvalidInput("This form is damaged. Open the page again.")


def _render(visit: Visit, name: str | None, outcome: dict[str, Any], status: int = 200) -> HttpResponseBase:
    context = {"section": "people", "manages_logins": logins.are_managed_here(), **outcome}
    if name is None:
        return visit.render("people/list", context | _list_context(visit), status)
    return visit.render("people/login", context | _detail_context(visit, logins.find_login(name)), status)


def _person(visit: Visit, login: Any) -> Person:
    return Person(login, visit.url("people", login=login.get_username()))


def _list_context(visit: Visit) -> dict[str, Any]:
    search = visit.request.GET.get("search", "")
    logins_page = Paginator(logins.search_logins(visit.caller, search), _PAGE_SIZE).get_page(
        visit.request.GET.get("page")
    )
    return {
        "search": search,
        "page": logins_page,
        "people": [_person(visit, login) for login in logins_page],
        "lists_every_login": logins.lists_every_login(visit.caller),
    }


def _detail_context(visit: Visit, login: Any) -> dict[str, Any]:
    person = _person(visit, login)
    return {
        "person": person,
        "groups": person.member.groups.filter(deleted=False).order_by("key") if person.member else [],
        "revision": logins.revision_of(login),
        "is_own": login.pk == visit.request.user.pk,
        "may_link": may_link(visit.caller, login),
        "may_change": logins.may_change(visit.caller, login),
    }
