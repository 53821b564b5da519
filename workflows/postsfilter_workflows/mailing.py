import smtplib
from collections.abc import Sequence

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection

from postsfilter_workflows.errors import NodeError, TemporaryError


def check_configured() -> None:
    if settings.EMAIL_BACKEND.endswith("smtp.EmailBackend") and not settings.EMAIL_HOST:
        raise NodeError("No mail server is set: set POSTSFILTER_EMAIL_URL.")


def send(recipients: Sequence[str], subject: str, text: str, html: str | None = None, timeout: float = 30) -> None:
    check_configured()
    message = EmailMultiAlternatives(
        " ".join(subject.split()), text, to=recipients, connection=get_connection(timeout=timeout)
    )
    if html:
        message.attach_alternative(html, "text/html")
    try:
        message.send()
    except (smtplib.SMTPException, OSError) as error:
        raise TemporaryError(f"The mail server did not take the message: {error}") from None
