"""A connection that has been tested but not saved. It waits in the session, encrypted, so no page holds its key."""

import secrets
from dataclasses import dataclass, field

import msgspec
from cryptography.fernet import InvalidToken
from django.http import HttpRequest

from postsfilter.content.encryption import cipher
from postsfilter.discourse.connection import Connection
from postsfilter.discourse.probing import Findings

_SESSION_KEY = "postsfilter_connection_draft"
_LIFETIME_SECONDS = 3_600


@dataclass(frozen=True)
class Draft:
    connection: Connection
    findings: Findings
    # The form names this, so that it cannot save what another tab has tested since.
    id: str = field(default_factory=lambda: secrets.token_hex(8))


def keep(request: HttpRequest, draft: Draft) -> None:
    request.session[_SESSION_KEY] = cipher(__name__).encrypt(msgspec.json.encode(draft)).decode()
    # Saved at once: after a double click, the browser follows the second request, which may finish first.
    request.session.save()


def load(request: HttpRequest) -> Draft | None:
    try:
        text = cipher(__name__).decrypt(request.session.get(_SESSION_KEY, ""), ttl=_LIFETIME_SECONDS)
    except InvalidToken:
        discard(request)
        return None
    return msgspec.json.decode(text, type=Draft)


def discard(request: HttpRequest) -> None:
    if request.session.pop(_SESSION_KEY, None):
        request.session.save()
