"""The Content-Security-Policy: no script but our own files."""

import secrets
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data: https:;"
    " object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def style_nonce(request: HttpRequest) -> str:
    """CodeMirror adds its styles from script, and needs this to be allowed to."""
    return str(request.META.setdefault("postsfilter.style_nonce", secrets.token_urlsafe(16)))


def with_policy(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    response.headers.setdefault("Content-Security-Policy", _POLICY.format(nonce=style_nonce(request)))
    return response


def policy_middleware(get_response: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """For the stand-alone site's other pages. Our own set the policy themselves, in a host project too."""
    return lambda request: with_policy(request, get_response(request))
