"""Logging in through the forum, by DiscourseConnect's provider protocol. Only the user's id is taken on trust."""

import base64
import hmac
import logging
import re
import secrets
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode

from django.utils import timezone
from django.utils.crypto import constant_time_compare

from postsfilter.confirmation import fingerprint
from postsfilter.discourse.connection import Connection, get_connection
from postsfilter.discourse.errors import DiscourseError
from postsfilter.discourse.page_client import PageClient
from postsfilter.discourse.status import get_status
from postsfilter.discourse.sync.members import read_member
from postsfilter.discourse.sync.session import Session
from postsfilter.errors import InvalidInput, NotAllowed
from postsfilter.models import LoginNonce, Member, Sighting, SyncState

logger = logging.getLogger(__name__)

NONCE_LIFETIME = timedelta(minutes=10)

# A member is read no more often than this, so that logging in again and again cannot use up the budget.
_FRESH_FOR = timedelta(minutes=1)
# Twelve digits stay below the ids of members made here. Bots, whose ids are negative, never log in.
_USER_ID = re.compile(r"[1-9][0-9]{0,11}")


class UnknownNonce(NotAllowed):
    pass


@dataclass(frozen=True)
class Answer:
    """What is kept of the forum's answer, which also has the user's name and groups."""

    member_id: int
    admin: bool
    moderator: bool
    next_url: str
    email: str


def find_provider() -> Connection | None:
    """Return the connection if members can log in through it. Without a key, their rights could not be read."""
    status = get_status()
    try:
        connection = get_connection() if status and not status.is_public_only else None
    except InvalidInput:
        return None
    # The ids of any other forum than the mirrored one mean other people.
    is_usable = status and connection and connection.url == status.url and connection.api_key
    return connection if is_usable and connection and connection.login_secret else None


def begin_login(provider: Connection, browser: str, return_url: str, next_url: str) -> str:
    """Return the forum's URL to send the browser to. `browser` is a secret that only that browser has."""
    LoginNonce.objects.filter(created_at__lt=timezone.now() - NONCE_LIFETIME).delete()
    nonce = secrets.token_hex(16)
    LoginNonce.objects.create(nonce=nonce, binding=fingerprint(browser, provider.url), next_url=next_url)
    payload = base64.b64encode(urlencode({"nonce": nonce, "return_sso_url": return_url}).encode()).decode()
    return f"{provider.url}/session/sso_provider?{urlencode({'sso': payload, 'sig': _sign(provider, payload)})}"


def read_answer(provider: Connection, browser: str, payload: str, signature: str) -> Answer:
    """Check the forum's answer, and use up its nonce."""
    if not constant_time_compare(_sign(provider, payload), signature):
        raise NotAllowed("The forum's answer is not signed with this site's secret.")
    try:
        fields = dict(parse_qsl(base64.b64decode(payload).decode(errors="replace")))
    except ValueError:
        fields = {}
    # Our own request has the same signature, but names no user.
    if not _USER_ID.fullmatch(fields.get("external_id", "")) or not fields.get("nonce", "").isalnum():
        raise NotAllowed("The forum did not say who you are.")
    nonces = LoginNonce.objects.filter(
        nonce=fields["nonce"],
        binding=fingerprint(browser, provider.url),
        created_at__gte=timezone.now() - NONCE_LIFETIME,
    )
    row = nonces.first()
    # Of two requests at once, only one deletes the row.
    if row is None or not nonces.delete()[0]:
        raise UnknownNonce("This login has expired, has been used, or was begun in another browser or without cookies.")
    is_admin, is_moderator = (fields.get(role) == "true" for role in ("admin", "moderator"))
    return Answer(int(fields["external_id"]), is_admin, is_moderator, row.next_url, fields.get("email", ""))


def _sign(provider: Connection, payload: str) -> str:
    return hmac.digest(provider.login_secret.encode(), payload.encode(errors="replace"), "sha256").hex()


def refresh_member(provider: Connection, answer: Answer) -> None:
    """Read the member's present rights. If the API fails, the mirror will do, unless there is cause to doubt it."""
    status, state = get_status(), SyncState.objects.first()
    if status is None or state is None or state.permissions_at is None:
        raise NotAllowed("The forum's permissions have not been read yet. Try again in a few minutes.")
    member = Member.objects.filter(pk=answer.member_id, deleted=False).first()
    agrees = member and not member.is_suspended and (member.admin, member.moderator) == (answer.admin, answer.moderator)
    recently = Sighting.objects.filter(kind="member", fresh_at__gt=timezone.now() - _FRESH_FOR)
    if agrees and recently.filter(object_id=answer.member_id).exists():
        return
    try:
        with PageClient(provider) as client:
            session = Session(client, state)
            session.verify_key(unless_known=True)
            read_member(session, answer.member_id)
    except DiscourseError as error:
        logger.warning("The forum's user %s could not be read at their login: %s", answer.member_id, error)
        if not agrees or status.is_stale:
            raise NotAllowed("Your rights cannot be read from the forum just now. Try again in a minute.") from None
