"""Form submissions: a repeated POST acts only once, and an expired session leads back to the form."""

from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import get_script_prefix, is_valid_path
from django.utils.http import url_has_allowed_host_and_scheme

from postsfilter.api.idempotency import digest, serve_once

# This URL fragment tells the page's script to restore the form's input, and to say that it was not sent.
_UNSENT = "#unsent"
# This one restores the input of another form: the one that the submitted form names in `data-keeps`.
KEPT = "#kept"


def submit_once(request: HttpRequest, serve: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Serve a POST. If the same form was submitted before and succeeded, only repeat its redirect.

    Django masks the CSRF token anew for each page that it renders, so the token tells one copy of a form from another.
    """
    if "csrfmiddlewaretoken" not in request.POST:
        return serve()
    files = sorted((name, file.name, file.size) for name, file in request.FILES.items())  # type: ignore[union-attr]
    key = digest(request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files)
    return serve_once(key, key, serve, record=lambda response: response.get("Location"), replay=HttpResponseRedirect)


def referring_page(request: HttpRequest) -> str | None:
    """The path and query string of the page of this site that sent the request."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return None
    path = urlsplit(referrer)._replace(scheme="", netloc="", fragment="").geturl()
    return path if url_has_allowed_host_and_scheme(path, None) else None


def back_to_form(request: HttpRequest) -> HttpResponseBase:
    """Redirect back to a form whose session has expired, through the login page if need be."""
    target = (referring_page(request) or request.path) + _UNSENT
    return HttpResponseRedirect(target) if request.user.is_authenticated else redirect_to_login(target)


def parent_page(request: HttpRequest) -> str:
    """The nearest page above a POST-only URL, where a GET of it is sent: saved/ for saved/5/."""
    parents = (f"{parent}/".replace("//", "/") for parent in PurePosixPath(request.path_info).parents)
    return get_script_prefix() + next(filter(is_valid_path, parents), "/").removeprefix("/")
