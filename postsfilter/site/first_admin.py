"""The one-time link that makes the first admin."""

import secrets
from pathlib import Path

from django.contrib.auth.models import User

from postsfilter.site import environment


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True, is_active=True).exists()


def new_secret() -> str:
    """Earlier links stop working."""
    secret = secrets.token_urlsafe(32)
    _path().touch(mode=0o600)
    _path().write_text(secret)
    return secret


def is_valid(secret: str) -> bool:
    stored = _path().read_bytes() if _path().exists() else b""
    return bool(stored) and secrets.compare_digest(stored, secret.encode(errors="replace")) and is_needed()


def use_up() -> None:
    _path().unlink(missing_ok=True)


def _path() -> Path:
    return environment.folder() / "setup_secret"
