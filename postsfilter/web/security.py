"""The Content-Security-Policy, which allows scripts only from our own files."""

import secrets
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

_POLICY = (
    "default-src 'self'; script-src {own}; style-src {own} 'nonce-{nonce}'; img-src {own} data: https:;"
    " object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def style_nonce(request: HttpRequest) -> str:
    """The nonce that lets CodeMirror add its <style> elements."""
    return str(request.META.setdefault("postsfilter.style_nonce", secrets.token_urlsafe(16)))


def with_policy(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    # A host project may keep its static files on another server.
    static_url = settings.STATIC_URL or ""
    own = f"'self' {static_url}" if static_url.startswith(("https://", "http://")) else "'self'"
    response.headers.setdefault("Content-Security-Policy", _POLICY.format(own=own, nonce=style_nonce(request)))
    return response


def policy_middleware(get_response: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Sets the policy on the stand-alone site's login and admin pages. `page` sets it on all the others."""
    return lambda request: with_policy(request, get_response(request))
