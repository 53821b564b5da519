"""Creating, looking up and revoking API tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter.content.validation import clean_line
from postsfilter.db.compiled import CompiledStatement, column_equals, column_names
from postsfilter.db.connection import unless_locked
from postsfilter.db.internals import instance_builder
from postsfilter.errors import InvalidInput
from postsfilter.models import ApiToken, Member
from postsfilter.permissions.guardian import Guardian

SCOPES = ("read", "write", "workflows")
MAX_DAYS = 3_650

_KEY_PREFIX = "pf_"
# A write for every request would slow them all.
_LAST_USE_PRECISION = timedelta(minutes=1)
_COLUMNS = column_names(ApiToken)
_TOKENS = CompiledStatement(lambda: ApiToken.objects.values_list(*_COLUMNS))


def create_token(
    guardian: Guardian, label: str = "", *, scopes: Iterable[str] = SCOPES, days: int | None = None
) -> str:
    """Create a token for the actor and return its key. Only a hash is stored, so the key cannot be shown again."""
    if not guardian.is_logged_in:
        raise InvalidInput("An anonymous client needs no token: turn on POSTSFILTER_PUBLIC.")
    scopes = set(scopes)
    if not scopes or not scopes <= set(SCOPES):
        raise InvalidInput(f"A token needs one or more of the scopes {', '.join(SCOPES)}.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidInput(f"A token lasts from 1 to {MAX_DAYS:,} days, or does not expire.")
    identity = guardian.access.identity
    key = _KEY_PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(
        label=clean_line("A token's label", label) if label.strip() else "",
        digest=_digest(key),
        key_start=key[: len(_KEY_PREFIX) + 6],
        user_id=getattr(identity.user, "pk", None),
        member_id=identity.member_id,
        built_in=identity.built_in or "",
        scopes=None if scopes == set(SCOPES) else [scope for scope in SCOPES if scope in scopes],
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    return key


def read_key(authorization: str) -> str | None:
    """The key in an Authorization header. None for another scheme, which may be meant for a proxy in front."""
    scheme, _, key = authorization.strip().partition(" ")
    return key.strip() if scheme.lower() in ("token", "bearer") else None


def find_token(key: str) -> tuple[ApiToken, Guardian] | None:
    """Return a key's token and guardian. None if it is unknown or expired, or its login or member has gone."""
    rows = _TOKENS.rows(column_equals(ApiToken, "digest", _digest(key)))
    token = instance_builder(ApiToken, _TOKENS.database, _COLUMNS)(rows[0]) if rows else None
    if token is None or token.is_expired:
        return None
    actor = token.user if token.member_id is None else Member(pk=token.member_id)
    guardian = (Guardian.for_username(token.built_in) if token.built_in else Guardian(actor)).snapshot()
    if not guardian.is_logged_in:
        return None
    if token.member_id is not None and not getattr(guardian.member and guardian.member.user, "is_active", True):
        return None
    if token.last_used_at is None or timezone.now() - token.last_used_at > _LAST_USE_PRECISION:
        with unless_locked():
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=timezone.now())
    return token, guardian


def revocable_tokens(guardian: Guardian) -> QuerySet[ApiToken]:
    """The tokens that the actor may revoke: those of their login and its member. An admin may revoke any token."""
    tokens = ApiToken.objects.select_related("user", "member").order_by("-id")
    user = guardian.access.identity.user
    return tokens if guardian.is_admin else tokens.filter(Q(user=user.pk) | Q(member__user=user.pk))


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
