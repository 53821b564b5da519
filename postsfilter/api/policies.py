"""The API's authentication, throttle and permission classes.

They raise their own errors instead of returning False, for which DRF would substitute its own messages.
"""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from rest_framework import authentication, exceptions, permissions, throttling
from rest_framework.request import Request

from postsfilter.api.errors import BodyTooLarge
from postsfilter.auth.rate_limits import REQUESTS, get_client_id
from postsfilter.auth.tokens import find_token, read_key
from postsfilter.auth.viewers import may_use_site
from postsfilter.content.validation import BODY_TOO_LARGE, MAX_BODY_BYTES
from postsfilter.errors import NotAllowed
from postsfilter.models import ApiToken
from postsfilter.permissions.guardian import Guardian

READ_METHODS = ("GET", "HEAD")


class TokenAuthentication(authentication.BaseAuthentication):
    """Sets `request.auth` to the token and its guardian."""

    def authenticate(self, request: Request) -> tuple[Any, tuple[ApiToken, Guardian]] | None:
        if (key := read_key(request.headers.get("Authorization", ""))) is None:
            return None
        credentials = find_token(key)
        if credentials is None:
            raise exceptions.AuthenticationFailed("This token is unknown, has expired, or has been revoked.")
        return credentials[0].user or AnonymousUser(), credentials

    def authenticate_header(self, request: Request) -> str:
        return "Token"


class SessionAuthentication(authentication.SessionAuthentication):
    """A subclass, so that our OpenAPI description of it does not replace the one in a host's schema."""


def get_caller_id(request: Request) -> str:
    """The token, else the login, else the IP address. Rate limits and idempotency keys are kept for each."""
    return f"token {request.auth[0].pk}" if isinstance(request.auth, tuple) else get_client_id(request._request)


class RequestThrottle(throttling.BaseThrottle):
    """Enforces POSTSFILTER_REQUESTS_PER_MINUTE, on the counter that the pages use too."""

    def allow_request(self, request: Request, view: Any) -> bool:
        REQUESTS.count(get_caller_id(request))
        return True


class IsLoggedInOrPublicRead(permissions.BasePermission):
    """An anonymous caller may read only if the site is public, and may never write."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not may_use_site(view.guardian) or not (request.method in READ_METHODS or view.guardian.is_logged_in):
            raise exceptions.NotAuthenticated("Log in, or send the header Authorization: Token KEY.")
        return True


class TokenHasScope(permissions.BasePermission):
    """A scope only narrows what the token's actor may do. A session has every scope."""

    def has_permission(self, request: Request, view: Any) -> bool:
        scope = view.token_scope or ("read" if request.method in READ_METHODS else "write")
        if isinstance(request.auth, tuple) and not request.auth[0].has_scope(scope):
            raise NotAllowed(f"This needs a token with the scope {scope}.")
        return True


class BodyIsWithinLimit(permissions.BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        length = request.META.get("CONTENT_LENGTH") or "0"
        # Not int(), which raises an error for thousands of digits.
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise BodyTooLarge(BODY_TOO_LARGE)
        return True
