"""Tells the admins once when the mirror goes stale. It is a task of its own, because a failing sync backs off."""

import logging
import smtplib
from datetime import timedelta
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.core import mail
from django.utils import timezone

from postsfilter import conf
from postsfilter.content.links import site_root
from postsfilter.discourse.notices import describe_staleness
from postsfilter.discourse.status import SyncStatus, get_status, is_connected
from postsfilter.extensions.registry import Registry
from postsfilter.models import SyncState, TaskState
from postsfilter.people.administering import list_admin_addresses

logger = logging.getLogger(__name__)

WATCH_TASK = "discourse_watch"

_SECONDS_BETWEEN_CHECKS = 20
# A process that runs tasks starts one within a second of its being due.
_MAX_DELAY = timedelta(seconds=10)
_MAIL_SECONDS = 30


def register(registry: Registry) -> None:
    registry.add_periodic_task(WATCH_TASK, _warn_if_stale, seconds=_SECONDS_BETWEEN_CHECKS, when=is_connected)


def lacks_worker() -> bool:
    """Whether no process is running the tasks of this connected site, to judge by this task being overdue."""
    times = [
        *TaskState.objects.filter(name=WATCH_TASK).values_list("due_at", flat=True),
        *SyncState.objects.values_list("started_at", flat=True),
    ]
    return all(timezone.now() - time > _MAX_DELAY for time in times)


def _warn_if_stale() -> None:
    """The task's lock keeps other workers out. If the mail server fails, this raises, and so is tried again."""
    status = get_status()
    if status is None or not status.is_stale:
        return
    outage = SyncState.objects.filter(warned_at=None, permissions_at=status.permissions_at)
    if not outage.exists():
        return
    if not TaskState.objects.filter(name=WATCH_TASK, failures__gt=0).exists():
        logger.error("%s", f"{describe_staleness(status)} {status.error}".strip())
    if reason := _send_mail(status):
        logger.warning("No admin could be e-mailed about the sync: %s", reason)
    outage.update(warned_at=timezone.now())


def _send_mail(status: SyncStatus) -> str:
    """Return the reason if no try could succeed. The e-mail leaves out the error, which may name what is private."""
    if (backend := _find_mail_backend()) is None:
        return "no mail server is set."
    if not (addresses := list_admin_addresses()):
        return "none has an e-mail address."
    page = urljoin(str(conf.setting("POSTSFILTER_BASE_URL")), f"{site_root()}/connect/")
    body = (
        f"{describe_staleness(status)}\n\nUntil the sync with {status.url} works again, people keep the rights that"
        f" they had then, and workflows wait before they publish.\n\nSee why: {page}\n"
    )
    try:
        backend.send_messages([mail.EmailMessage("PostsFilter's mirror of the forum is stale", body, to=addresses)])
    except smtplib.SMTPRecipientsRefused as error:
        if any(code < 500 for code, _ in error.recipients.values()):
            raise
        return "the mail server refuses their addresses."
    return ""


def _find_mail_backend() -> Any:
    # From Django 6.1, a project may set MAILERS, and the EMAIL_ settings then cannot be read.
    if hasattr(settings, "MAILERS") and (mailers := getattr(mail, "mailers", None)) is not None:
        if "default" not in mailers:
            return None
        backend = mailers.default
        backend.timeout = _MAIL_SECONDS
        return backend
    if settings.EMAIL_BACKEND.endswith("smtp.EmailBackend") and not settings.EMAIL_HOST:
        return None
    return mail.get_connection(timeout=_MAIL_SECONDS)
