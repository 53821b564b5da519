from typing import Any

from django.contrib.auth.models import AnonymousUser
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from postsfilter.auth.tokens import find_token
from postsfilter.models import ApiToken
from postsfilter.permissions.guardian import Guardian

Credentials = tuple[ApiToken, Guardian]


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Credentials] | None:
        scheme, _, key = request.headers.get("Authorization", "").strip().partition(" ")
        # Another scheme may be meant for a proxy in front.
        if scheme.lower() not in ("token", "bearer"):
            return None
        credentials = find_token(key.strip())
        if credentials is None:
            raise AuthenticationFailed("This token is unknown, or has been revoked.")
        return credentials[0].user or AnonymousUser(), credentials

    def authenticate_header(self, request: Request) -> str:
        return "Token"


class SessionAuthentication(authentication.SessionAuthentication):
    """A class of our own, so that the schema can describe it without touching the host's."""
