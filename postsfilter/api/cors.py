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


def allow_named_origins(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def with_cors(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        origin = request.META.get("HTTP_ORIGIN")
        if origin is None or origin not in conf.cors_origins():
            return view(request, *args, **kwargs)
        is_preflight = request.method == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in request.META
        response = (
            HttpResponse(status=204, headers=_PREFLIGHT_HEADERS) if is_preflight else view(request, *args, **kwargs)
        )
        response["Access-Control-Allow-Origin"] = origin
        response["Access-Control-Expose-Headers"] = _EXPOSED_HEADERS
        patch_vary_headers(response, ["Origin"])
        return response

    return with_cors
