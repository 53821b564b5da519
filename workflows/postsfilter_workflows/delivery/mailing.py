"""Sending one message through the project's mail backend, and saying plainly what went wrong."""

import smtplib
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.mime.image import MIMEImage
from email.mime.multipart import MIMEMultipart
from typing import Any, NamedTuple

from django.core import mail
from django.core.mail.backends import smtp

from postsfilter.mail import find_mail_problem, get_mail_backend
from postsfilter_workflows.errors import NodeError, TemporaryError

_MAX_REPLY_CHARACTERS = 300
_AUTH_SUCCEEDED = 235
_AUTH_CONTINUE = 334
_CHECK_SETTINGS = "Check POSTSFILTER_EMAIL_URL, or your project's mail settings."


@dataclass(frozen=True)
class Refusal:
    """Why one recipient did not get a message."""

    reason: str
    is_temporary: bool = False


class Content(NamedTuple):
    subject: str
    text: str
    html: str
    # PNGs that the HTML shows, by content id.
    pictures: Mapping[str, bytes]


class _WithPictures(mail.EmailMultiAlternatives):
    """Django can only attach a file beside the text. A picture inside it has to be related to the HTML part."""

    pictures: Mapping[str, bytes] = {}

    def message(self, *args: Any, **kwargs: Any) -> Any:
        message: Any = super().message(*args, **kwargs)
        if self.pictures:
            parts = message.get_payload()
            related = MIMEMultipart("related", _subparts=[parts[-1]], policy=message.policy, type="text/html")
            for key, png in self.pictures.items():
                related.attach(picture := MIMEImage(png, "png", policy=message.policy))
                picture.add_header("Content-ID", f"<{key}>")
                picture.add_header("Content-Disposition", "inline", filename="chart.png")
            parts[-1] = related
        return message


def check_configured() -> None:
    if problem := find_mail_problem():
        raise NodeError(problem)


def send(
    recipients: Sequence[str],
    subject: str,
    text: str,
    html: str | None = None,
    pictures: Mapping[str, bytes] = {},
    timeout: float = 30,
) -> dict[str, Refusal]:
    """Returns the recipients who did not get it. A fault that would stop any message raises `TemporaryError`."""
    check_configured()
    message = _WithPictures(" ".join(subject.split()), text, to=recipients)
    message.pictures = pictures
    if html:
        message.attach_alternative(html, "text/html")
    backend = get_mail_backend(timeout)
    try:
        if isinstance(backend, smtp.EmailBackend):
            return _send_by_smtp(backend, message)
        backend.send_messages([message])
    except OSError as error:
        raise TemporaryError(_describe_error(error)) from None
    except ValueError:
        return dict.fromkeys(recipients, Refusal("an address or the subject cannot be written in a mail header"))
    return {}


def describe_refusals(refusals: dict[str, Refusal]) -> str:
    by_reason: dict[str, list[str]] = {}
    for recipient, refusal in refusals.items():
        by_reason.setdefault(refusal.reason, []).append(recipient)
    summary = "; ".join(f"{', '.join(recipients)} ({reason})" for reason, recipients in by_reason.items())
    return f"The mail server refused the message for {summary}."


def _send_by_smtp(backend: Any, message: mail.EmailMessage) -> dict[str, Refusal]:
    refusals: dict[str, Refusal] = {}

    def recording_sendmail(sender: str, envelope: list[str], *arguments: Any) -> None:
        """Django discards what `sendmail` returns, which is the only sign that some recipients were refused."""
        default_reply: tuple[int, bytes | str] | None = None
        try:
            replies = sendmail(sender, envelope, *arguments)
        except smtplib.SMTPRecipientsRefused as error:
            # A server that hangs up half-way has not answered for everyone, and has sent nothing.
            replies, default_reply = error.recipients, [*error.recipients.values()][-1]
        except smtplib.SMTPDataError as error:
            replies, default_reply = {}, (error.smtp_code, error.smtp_error)
        for recipient, address in zip(message.recipients(), envelope, strict=True):
            if reply := replies.get(address, default_reply):
                refusals[recipient] = Refusal(_format_reply(*reply), is_temporary=reply[0] < 500)

    try:
        _open(backend)
        sendmail = backend.connection.sendmail
        backend.connection.sendmail = recording_sendmail
        backend.send_messages([message])
    finally:
        # A failure to close the connection does not change whether the message was sent.
        with suppress(OSError):
            backend.close()
    return refusals


def _open(backend: Any) -> None:
    username, password = backend.username, backend.password
    if not (username and password) or f"{username}{password}".isascii():
        backend.open()
        return
    # smtplib encodes credentials as ASCII, where servers take UTF-8 (RFC 4616).
    backend.password = ""
    backend.open()
    _log_in(backend.connection, username, password)


def _log_in(connection: smtplib.SMTP, username: str, password: str) -> None:
    connection.ehlo_or_helo_if_needed()
    mechanisms = connection.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in mechanisms:
        mechanism, answers = "PLAIN", [f"\0{username}\0{password}"]
    elif "LOGIN" in mechanisms:
        mechanism, answers = "LOGIN", [username, password]
    else:
        raise TemporaryError(
            "The mail server offers no way to log in with a user name or password that is not ASCII."
            f" It may need TLS first. {_CHECK_SETTINGS}"
        )
    code, text = connection.docmd("AUTH", mechanism)
    for answer in answers:
        if code == _AUTH_CONTINUE:
            code, text = connection.docmd(b64encode(answer.encode(errors="surrogateescape")).decode())
    if code != _AUTH_SUCCEEDED:
        raise smtplib.SMTPAuthenticationError(code, text)


def _format_reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())}"[:_MAX_REPLY_CHARACTERS].rstrip(". ")


def _describe_error(error: OSError) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        reply = _format_reply(error.smtp_code, error.smtp_error)
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return f"The mail server refused the user name or password ({reply}). {_CHECK_SETTINGS}"
        if isinstance(error, smtplib.SMTPSenderRefused):
            return (
                f"The mail server refused the sender {error.sender} ({reply}). It may need a login, or another"
                " sender: set POSTSFILTER_EMAIL_FROM, or your project's DEFAULT_FROM_EMAIL."
            )
        return f"The mail server did not take the message ({reply}). Try again later."
    causes: list[tuple[type[OSError], str]] = [
        (socket.gaierror, "its host was not found"),
        (ConnectionRefusedError, "nothing listens on its port"),
        (TimeoutError, "it did not answer in time"),
        (ssl.SSLCertVerificationError, "its certificate is not trusted"),
        (ssl.SSLError, "it does not speak this kind of TLS on that port"),
        (smtplib.SMTPNotSupportedError, "it does not offer the TLS or the login that is set"),
        (smtplib.SMTPServerDisconnected, "it hung up, or stopped answering"),
    ]
    cause = next((text for error_class, text in causes if isinstance(error, error_class)), error.strerror or str(error))
    return f"The mail server did not take the message: {cause.rstrip('.')}. {_CHECK_SETTINGS}"
