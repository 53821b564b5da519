"""Creating, looking up and revoking API tokens."""

import hashlib
import secrets

from django.db.models import Q, QuerySet

from postsfilter.content.validation import clean_line
from postsfilter.errors import InvalidInput
from postsfilter.models import ApiToken
from postsfilter.permissions.guardian import Guardian

_KEY_PREFIX = "pf_"


def create_token(guardian: Guardian, label: str = "") -> str:
    """Create a token for the actor and return its key. Only a hash is stored, so the key cannot be shown again."""
    if not guardian.is_logged_in:
        raise InvalidInput("An anonymous client needs no token: turn on POSTSFILTER_PUBLIC.")
    identity = guardian.access.identity
    key = _KEY_PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(
        label=clean_line("A token's label", label) if label.strip() else "",
        digest=_digest(key),
        key_start=key[: len(_KEY_PREFIX) + 6],
        user_id=getattr(identity.user, "pk", None),
        member_id=identity.member_id,
        built_in=identity.built_in or "",
    )
    return key


def find_token(key: str) -> tuple[ApiToken, Guardian] | None:
    """Return a key's token and guardian. None if the key is unknown, its login is disabled or its member has left."""
    token = ApiToken.objects.select_related("user", "member__user").filter(digest=_digest(key)).first()
    if token is None or not getattr(token.member and token.member.user, "is_active", True):
        return None
    guardian = Guardian.for_username(token.built_in) if token.built_in else Guardian(token.member or token.user)
    guardian = guardian.snapshot()
    return (token, guardian) if guardian.is_logged_in else None


def revocable_tokens(guardian: Guardian) -> QuerySet[ApiToken]:
    """The tokens that the actor may revoke: those of their login and its member. An admin may revoke any token."""
    tokens = ApiToken.objects.select_related("user", "member").order_by("-id")
    user = guardian.access.identity.user
    return tokens if guardian.is_admin else tokens.filter(Q(user=user.pk) | Q(member__user=user.pk))


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
