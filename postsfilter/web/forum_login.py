"""The two steps of "Log in with your forum account"."""

import secrets
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_variables

from postsfilter.api.errors import ERROR_STATUSES
from postsfilter.auth.rate_limits import LOGINS, RateLimited
from postsfilter.discourse import login
from postsfilter.discourse.connection import Connection
from postsfilter.errors import NotAllowed, NotFound
from postsfilter.people.forum_logins import get_or_create_login
from postsfilter.web.follows import remember_forum_address
from postsfilter.web.pages import Visit, error_page, page

_COOKIE = "postsfilter_forum_login"
_MAX_NEXT_CHARACTERS = 20_000


def _refusal_page(visit: Visit, error: Exception) -> HttpResponse:
    if isinstance(error, RateLimited):
        return error_page(visit, error)
    context = {"heading": "The forum could not log you in", "reason": error, "may_retry": bool(login.find_provider())}
    return visit.render("forum_login_refused", context, ERROR_STATUSES.get(type(error), 403))


@login_not_required
@sensitive_variables()
@page("GET", is_open=True, on_error=_refusal_page)
def begin(visit: Visit) -> HttpResponseBase:
    """A link leads here, not a form: `form-action 'self'` would stop the redirect to the forum."""
    request, provider = visit.request, _require_provider()
    LOGINS.count(_rate_limit_key(request))
    browser = request.COOKIES.get(_COOKIE) or secrets.token_urlsafe(32)
    return_url = visit.absolute_url("forum-login-done")
    response = HttpResponseRedirect(login.begin_login(provider, browser, return_url, _safe_next(visit)))
    # Not the session, whose cookie a host may withhold from a browser that comes back from another site.
    response.set_cookie(
        _COOKIE,
        browser,
        max_age=login.NONCE_LIFETIME,
        path=request.path,
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


@login_not_required
@sensitive_variables()
@page("GET", is_open=True, on_error=_refusal_page)
def finish(visit: Visit) -> HttpResponseBase:
    request = visit.request
    payload, signature = request.GET.get("sso", ""), request.GET.get("sig", "")
    # The answer holds the member's e-mail address, which must reach no link on a page and no error report.
    request.GET, request.META["QUERY_STRING"] = QueryDict(), ""
    provider = _require_provider()
    try:
        answer = login.read_answer(provider, request.COOKIES.get(_COOKIE, ""), payload, signature)
    except login.UnknownNonce:
        if not visit.caller.is_logged_in:
            raise
        # A reload, or Back, after a login that has worked.
        return HttpResponseRedirect(visit.url("explorer"))
    login.refresh_member(provider, answer)
    user = get_or_create_login(answer.member_id)
    auth.login(request, user, _find_backend(user))
    remember_forum_address(request, answer.email)
    LOGINS.uncount(_rate_limit_key(request))
    return HttpResponseRedirect(answer.next_url)


def _require_provider() -> Connection:
    if (provider := login.find_provider()) is None:
        raise NotFound("Logging in with a forum account is not turned on.")
    return provider


def _rate_limit_key(request: HttpRequest) -> str:
    return f"forum login from {request.META.get('REMOTE_ADDR')}"


def _safe_next(visit: Visit) -> str:
    """Only a path on this site is followed."""
    path = visit.request.GET.get("next", "")
    is_path = path.startswith("/") and path.isprintable() and url_has_allowed_host_and_scheme(path, None)
    is_safe = is_path and len(path) <= _MAX_NEXT_CHARACTERS and not path.startswith(visit.request.path)
    return path if is_safe else visit.url("explorer")


def _find_backend(user: Any) -> str:
    """Django stores in the session the backend that will load the user, and a host project may have several."""
    for path in settings.AUTHENTICATION_BACKENDS:
        backend = auth.load_backend(path)
        if hasattr(backend, "get_user") and backend.get_user(user.pk) == user:
            return path
    raise NotAllowed("This site does not accept your login yet. Ask its admin.")
