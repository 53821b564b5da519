"""What every form that writes shares: it acts once, and an ended session leads back to it."""

from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import get_script_prefix, is_valid_path
from django.utils.http import url_has_allowed_host_and_scheme

from postsfilter.api.idempotency import digest, serve_once

# Tells the page's script to put back what had been typed, and to say that it was not sent.
_UNSENT = "#unsent"
# Tells it to put back what had been typed into the form that the sent one names in `data-keeps`.
KEPT = "#kept"


def submit_once(request: HttpRequest, serve: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """A form that succeeds redirects. Sent again with the same fields, it gets that redirect and does nothing.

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
    """For a form that cannot be accepted because its session has ended."""
    target = (referring_page(request) or request.path) + _UNSENT
    return HttpResponseRedirect(target) if request.user.is_authenticated else redirect_to_login(target)


def parent_page(request: HttpRequest) -> str:
    """Where a visit to a form's own address leads: from saved/5/ to saved/."""
    parents = (f"{parent}/".replace("//", "/") for parent in PurePosixPath(request.path_info).parents)
    return get_script_prefix() + next(filter(is_valid_path, parents), "/").removeprefix("/")
