"""The `page` decorator, which gives every view its login check, rate limit, "view as" and error page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render, resolve_url
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods

from postsfilter import conf
from postsfilter.api.errors import ERROR_STATUSES
from postsfilter.auth.rate_limits import REQUESTS, RateLimited, get_client_id
from postsfilter.auth.viewers import impersonate, may_use_site
from postsfilter.db.connection import without_request_transaction
from postsfilter.discourse import login, notices
from postsfilter.discourse.status import get_mirror_status
from postsfilter.errors import PostsFilterError
from postsfilter.extensions.registry import registry
from postsfilter.people.administering import is_superuser
from postsfilter.people.logins import are_managed_here
from postsfilter.permissions.guardian import Guardian
from postsfilter.web.security import style_nonce, with_policy
from postsfilter.web.submissions import back_to_form, parent_page, referring_page, submit_once

_HEADINGS = {403: "Not allowed", 404: "Not found", 422: "That took too long", 429: "Too many requests"}


@dataclass
class Visit:
    """A request for a page, with its guardians. Views take this in place of the request."""

    request: HttpRequest
    # `caller` is who is logged in, and `guardian` decides which posts are shown. They differ only under "view as".
    caller: Guardian
    guardian: Guardian
    view_as: str | None = None

    def url(self, name: str, *path: Any, **parameters: Any) -> str:
        """The URL of a core page, with the current "view as". Empty parameters are left out."""
        query = {key: value for key, value in {**parameters, "as": self.view_as}.items() if value}
        return reverse(f"postsfilter:{name}", args=path, query=query)

    def absolute_url(self, name: str) -> str:
        """The URL that others reach a core page at: POSTSFILTER_BASE_URL is trusted before the request's host."""
        base_url = str(conf.setting("POSTSFILTER_BASE_URL")) or self.request.build_absolute_uri("/")
        return urljoin(base_url, reverse(f"postsfilter:{name}"))

    @property
    def may_connect(self) -> bool:
        """Being the forum's admin is not enough: whoever chooses the forum decides who this site's admins are."""
        is_own_forum = bool(registry.host_forums)
        return self.caller.is_logged_in and is_superuser(self.request.user) and not is_own_forum

    @property
    def needs_forum_login_link(self) -> bool:
        """Our login page has this link, but a host project's may not."""
        return not are_managed_here() and login.find_provider() is not None

    def render(self, template: str, context: dict[str, Any] | None = None, status: int = 200) -> HttpResponse:
        forum = self.caller.access.forum if may_use_site(self.caller) else None
        mirror = get_mirror_status(forum) if forum else None
        base_context = {
            "visit": self,
            "forum": forum,
            "mirror": mirror,
            "mirror_warnings": notices.list_warnings(mirror),
            "style_nonce": style_nonce(self.request),
            "login_url": _login_url(),
            "csrf_cookie": settings.CSRF_COOKIE_NAME,
        }
        with timezone.override(conf.time_zone()):
            return render(self.request, f"postsfilter/{template}.html", base_context | (context or {}), status=status)


View = Callable[..., HttpResponseBase]


def _login_url() -> str:
    """The login page's URL, or an empty string if the host project has no such page."""
    try:
        return resolve_url(settings.LOGIN_URL)
    except NoReverseMatch:
        return ""


def error_page(visit: Visit, error: Exception) -> HttpResponse:
    status = ERROR_STATUSES.get(type(error), 400)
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
    is_open: bool = False,
    is_download: bool = False,
    checks_csrf: bool = True,
    on_error: Callable[[Visit, Exception], HttpResponse] = error_page,
) -> Callable[[View], View]:
    """Turn a function that takes a `Visit` into a view. A successful POST must redirect: see `submit_once`.

    An open page is served to anyone, even on a site that is not public.
    """

    def decorate(handler: View) -> View:
        @wraps(handler)
        def view(request: HttpRequest, **path: Any) -> HttpResponseBase:
            is_post = request.method == "POST"
            if not is_post and "GET" not in methods:
                return redirect(parent_page(request))
            caller = Guardian(request.user).snapshot()
            visit = Visit(request, caller, caller)
            try:
                REQUESTS.count(get_client_id(request))
                if not (is_open or (caller.is_logged_in if needs_login else may_use_site(caller))):
                    return _login_redirect(request, is_download)
                # A page that needs a login shows the caller's own data, so "view as" does not apply.
                view_as = None if needs_login else request.GET.get("as", "").strip() or None
                visit.guardian, visit.view_as = impersonate(caller, view_as), view_as
                serve = partial(handler, visit, **path)
                response = submit_once(request, serve) if is_post else serve()
            except PostsFilterError as error:
                response = on_error(visit, error)
            return with_policy(request, response)

        require_methods = require_http_methods(sorted({"GET", "HEAD", *methods}))
        return without_request_transaction(
            never_cache(require_methods((csrf_protect if checks_csrf else csrf_exempt)(view)))
        )

    return decorate


def _login_redirect(request: HttpRequest, is_download: bool) -> HttpResponseBase:
    """Redirect to the login page, which then leads back to the page that the visitor was on."""
    if request.method == "POST":
        return back_to_form(request)
    return redirect_to_login((is_download and referring_page(request)) or request.get_full_path())
