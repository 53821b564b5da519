"""What every page shares: who may see it, as whom, and how a refusal looks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render, resolve_url
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from postsfilter import conf
from postsfilter.api.errors import STATUSES
from postsfilter.auth.rate_limits import REQUESTS, RateLimited, client_of
from postsfilter.auth.viewers import impersonate, may_use_site
from postsfilter.db.connection import without_request_transaction
from postsfilter.errors import PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.permissions.guardian import Guardian
from postsfilter.web.security import style_nonce, with_policy
from postsfilter.web.submissions import back_to_form, parent_page, referring_page, submit_once

_HEADINGS = {403: "Not allowed", 404: "Not found", 422: "That took too long", 429: "Too many requests"}


@dataclass
class Visit:
    request: HttpRequest
    # Who is logged in, and whom they look as. The two differ only for an admin's "view as".
    caller: Guardian
    guardian: Guardian
    view_as: str | None = None

    def url(self, name: str, *path: Any, **parameters: Any) -> str:
        """A link that keeps "view as"."""
        given = {key: value for key, value in {**parameters, "as": self.view_as}.items() if value}
        return reverse(f"postsfilter:{name}", args=path) + "?" * bool(given) + urlencode(given)

    def render(self, template: str, context: dict[str, Any] | None = None, status: int = 200) -> HttpResponse:
        shared = {
            "visit": self,
            "forum": self.caller.access.forum if may_use_site(self.caller) else None,
            "style_nonce": style_nonce(self.request),
            "login_url": _login_url(),
            "csrf_cookie": settings.CSRF_COOKIE_NAME,
        }
        with timezone.override(conf.time_zone()):
            return render(self.request, f"postsfilter/{template}.html", shared | (context or {}), status=status)


View = Callable[..., HttpResponseBase]


def _login_url() -> str:
    """Empty in a project that logs its users in without a page of its own."""
    try:
        return resolve_url(settings.LOGIN_URL)
    except NoReverseMatch:
        return ""


def refusal_page(visit: Visit, error: Exception) -> HttpResponse:
    status = STATUSES.get(type(error), 400)
    context = {
        "heading": _HEADINGS.get(status, "That did not work"),
        "reason": error,
        "back_link": referring_page(visit.request),
    }
    response = visit.render("refusal", context, status)
    if isinstance(error, RateLimited):
        response["Retry-After"] = error.wait_seconds
    return response


def page(
    *methods: str,
    needs_login: bool = False,
    is_download: bool = False,
    refused: Callable[[Visit, Exception], HttpResponse] = refusal_page,
) -> Callable[[View], View]:
    """Makes a view of a function that takes a `Visit`. A POST that succeeds must redirect: see `submit_once`."""

    def decorate(show: View) -> View:
        @wraps(show)
        def view(request: HttpRequest, **path: Any) -> HttpResponseBase:
            is_post = request.method == "POST"
            if not is_post and "GET" not in methods:
                return redirect(parent_page(request))
            caller = Guardian(request.user).snapshot()
            visit = Visit(request, caller, caller)
            try:
                REQUESTS.count(client_of(request))
                if not (caller.is_logged_in if needs_login else may_use_site(caller)):
                    return _to_login(request, is_download)
                # Pages that need a login are about the caller's own things.
                view_as = None if needs_login else request.GET.get("as", "").strip() or None
                visit.guardian, visit.view_as = impersonate(caller, view_as), view_as
                serve = partial(show, visit, **path)
                response = submit_once(request, serve) if is_post else serve()
            except (PostsFilterError, InvalidFilter) as error:
                response = refused(visit, error)
            return with_policy(request, response)

        allowing = require_http_methods(sorted({"GET", "HEAD", *methods}))
        return without_request_transaction(never_cache(allowing(csrf_protect(view))))

    return decorate


def _to_login(request: HttpRequest, is_download: bool) -> HttpResponseBase:
    """The login leads back to the page that the visitor was working on."""
    if request.method == "POST":
        return back_to_form(request)
    return redirect_to_login((is_download and referring_page(request)) or request.get_full_path())
