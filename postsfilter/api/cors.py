"""Lets the pages of the sites in POSTSFILTER_CORS_ORIGINS call the API with a token.

This wraps our own views. A middleware would need a host project's settings, and would open its views too.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers

from postsfilter import conf
from postsfilter.discourse import notices

# There is no Allow-Credentials, so a browser shows a page nothing that was read with the visitor's session.
_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Idempotency-Key",
    "Access-Control-Max-Age": "600",
}
_EXPOSED_HEADERS = f"Content-Disposition, Location, Retry-After, PostsFilter-Warnings, {notices.HEADER}"


def cors_headers(origin: str | None) -> dict[str, str]:
    """The headers that let a page of this origin read a response. There are none for a site that is not named."""
    if not origin or origin not in conf.cors_origins():
        return {}
    return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": _EXPOSED_HEADERS}


def allow_named_origins(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def with_cors(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not (headers := cors_headers(request.META.get("HTTP_ORIGIN"))):
            return view(request, *args, **kwargs)
        is_preflight = request.method == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in request.META
        response = (
            HttpResponse(status=204, headers=_PREFLIGHT_HEADERS) if is_preflight else view(request, *args, **kwargs)
        )
        for name, value in headers.items():
            response[name] = value
        patch_vary_headers(response, ["Origin"])
        return response

    return with_cors
