import smtplib
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.core import mail

from postsfilter_workflows.errors import NodeError, TemporaryError


def _mailers() -> Any:
    """From Django 6.1, a project may set MAILERS. The EMAIL_ settings then cannot be read."""
    return getattr(mail, "mailers", None) if hasattr(settings, "MAILERS") else None


def check_configured() -> None:
    if (mailers := _mailers()) is not None:
        if "default" not in mailers:
            raise NodeError("No mail server is set: add a default to MAILERS.")
    elif settings.EMAIL_BACKEND.endswith("smtp.EmailBackend") and not settings.EMAIL_HOST:
        raise NodeError("No mail server is set: set POSTSFILTER_EMAIL_URL.")


def send(recipients: Sequence[str], subject: str, text: str, html: str | None = None, timeout: float = 30) -> None:
    check_configured()
    message = mail.EmailMultiAlternatives(" ".join(subject.split()), text, to=recipients)
    if html:
        message.attach_alternative(html, "text/html")
    try:
        _backend(timeout).send_messages([message])
    except (smtplib.SMTPException, OSError) as error:
        raise TemporaryError(f"The mail server did not take the message: {error}") from None


def _backend(timeout: float) -> Any:
    if (mailers := _mailers()) is None:
        return mail.get_connection(timeout=timeout)
    backend = mailers.default
    backend.timeout = timeout
    return backend
