"""The one-time link that makes the first admin."""

import secrets
from pathlib import Path

from django.contrib.auth.models import User

from postsfilter.site import environment


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True, is_active=True).exists()


def create_secret() -> str:
    """Create the secret for a new link. Earlier links stop working."""
    secret = secrets.token_urlsafe(32)
    _secret_file().touch(mode=0o600)
    _secret_file().write_text(secret)
    return secret


def is_valid(secret: str) -> bool:
    stored = _secret_file().read_bytes() if _secret_file().exists() else b""
    return bool(stored) and secrets.compare_digest(stored, secret.encode(errors="replace")) and is_needed()


def delete_secret() -> None:
    _secret_file().unlink(missing_ok=True)


def _secret_file() -> Path:
    return environment.home_folder() / "setup_secret"
