"""Pages that a host project would provide itself: login, password change, the first admin, and error pages."""

from typing import Any

from django.contrib.auth import login, views
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse_lazy

from postsfilter.auth.rate_limits import LOGINS, RateLimited
from postsfilter.discourse.login import find_provider
from postsfilter.errors import NotAllowed, NotFound, PostsFilterError
from postsfilter.language.names import fold
from postsfilter.permissions.guardian import Guardian
from postsfilter.site import environment, first_admin
from postsfilter.web.pages import Visit, error_page
from postsfilter.web.submissions import back_to_form, referring_page


def _build_visit(request: HttpRequest) -> Visit:
    caller = Guardian(request.user).snapshot()
    return Visit(request, caller, caller)


def _error_page(request: HttpRequest, error: PostsFilterError) -> HttpResponse:
    return error_page(_build_visit(request), error)


def _form_page(request: HttpRequest, heading: str, button: str, **context: Any) -> HttpResponse:
    return _build_visit(request).render("site/form", {"heading": heading, "button": button, **context})


class Login(views.LoginView):
    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        username = fold(request.POST.get("username", "").strip())
        rate_limit_keys = [f"address {request.META.get('REMOTE_ADDR')}", f"name {username}"]
        try:
            # Counted before the password is checked, so that guesses sent at once are counted too.
            for key in rate_limit_keys:
                LOGINS.count(key)
        except RateLimited as error:
            return _error_page(request, error)
        response = super().post(request, *args, **kwargs)
        if response.status_code == 302:
            for key in rate_limit_keys:
                LOGINS.uncount(key)
        return response

    def render_to_response(self, context: dict[str, Any], **_: Any) -> HttpResponse:
        note = "There is no admin yet. Open the set-up link that the server printed." if first_admin.is_needed() else ""
        fields = {"form": context["form"], "next": context["next"], "offers_forum_login": find_provider() is not None}
        return _form_page(self.request, "Log in", "Log in", note=note, **fields)


class PasswordChange(views.PasswordChangeView):
    success_url = reverse_lazy("postsfilter:settings")

    def render_to_response(self, context: dict[str, Any], **_: Any) -> HttpResponse:
        return _form_page(self.request, "Change your password", "Change password", form=context["form"])


class _FirstAdminForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username", "email")
        labels = {"email": "E-mail address, for notices of failures (optional)"}


def create_first_admin(request: HttpRequest, secret: str) -> HttpResponse:
    with environment.setup_lock():
        if not first_admin.is_valid(secret):
            return _error_page(request, NotFound("This set-up link has been used, or a newer one was printed."))
        form = _FirstAdminForm(request.POST or None)
        if not form.is_valid():
            return _form_page(request, "Make the first admin", "Make admin", form=form)
        form.instance.is_superuser = form.instance.is_staff = True
        login(request, form.save())
        first_admin.delete_secret()
    return redirect("postsfilter:explorer")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    """Handle a form with an outdated CSRF token, as an older tab has after the user logs out or in again."""
    route = request.resolver_match
    # Another tab has already logged in, or the session has already ended.
    if route and route.view_name == "login" and request.user.is_authenticated:
        return redirect(Login(request=request).get_success_url())
    if route and route.view_name == "logout" and not request.user.is_authenticated:
        return redirect("postsfilter:explorer")
    if route and route.app_name.startswith("postsfilter") and referring_page(request):
        return back_to_form(request)
    return _error_page(request, NotAllowed("This form has expired. Go back, reload the page, and send it again."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The 400 response. It is plain text, because the request may have been refused before it had a session."""
    reason = "The request is malformed or too large."
    if isinstance(exception, DisallowedHost):
        reason = "This site is not served under that name: set POSTSFILTER_BASE_URL."
    return HttpResponse(reason, status=400, content_type="text/plain")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error_page(request, NotFound("There is no page at this address."))
