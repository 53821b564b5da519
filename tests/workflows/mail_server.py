import email
import email.policy
import socket
from contextlib import contextmanager
from types import SimpleNamespace

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def use_smtp(settings, port):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port


@contextmanager
def mail_server(settings, replies=None, **options):
    """On loopback. `replies` maps a recipient, or "DATA", to the answer that refuses it."""
    box = SimpleNamespace(replies=dict(replies or {}), envelopes=[], messages=[])

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, rcpt_options):
            if address in box.replies:
                return box.replies[address]
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            if "DATA" in box.replies:
                return box.replies["DATA"]
            box.envelopes.append(envelope.rcpt_tos)
            box.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    use_smtp(settings, free_port())
    server = Controller(Handler(), hostname="127.0.0.1", port=settings.EMAIL_PORT, **options)
    server.start()
    try:
        yield box
    finally:
        server.stop()
