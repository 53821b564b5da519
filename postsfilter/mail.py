"""The project's mail backend, under the settings of either supported version of Django."""

from typing import Any

from django.conf import settings
from django.core import mail


def _mailers() -> Any:
    """From Django 6.1, a project may set MAILERS. The EMAIL_ settings then cannot be read."""
    return getattr(mail, "mailers", None) if hasattr(settings, "MAILERS") else None


def find_mail_problem() -> str | None:
    """Say why no e-mail can be sent, if the settings show that."""
    if (mailers := _mailers()) is not None:
        return None if "default" in mailers else "No mail server is set: add a default to MAILERS."
    has_no_host = settings.EMAIL_BACKEND.endswith("smtp.EmailBackend") and not settings.EMAIL_HOST
    return "No mail server is set: set POSTSFILTER_EMAIL_URL." if has_no_host else None


def get_mail_backend(timeout: float) -> Any:
    if (mailers := _mailers()) is None:
        return mail.get_connection(timeout=timeout)
    backend = mailers.default
    backend.timeout = timeout
    return backend
