"""Telling the owner that a run which nobody was watching failed or was skipped."""

import logging
import time
from collections.abc import Iterator
from uuid import UUID

from django.contrib.auth import get_user_model
from django.urls import NoReverseMatch

from postsfilter.content import path_to
from postsfilter_workflows.delivery import mailing
from postsfilter_workflows.delivery.links import site_url
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Run, Status

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIES = 60
# When to try a notice again whose recipient was refused for now, as greylisting does.
_postponed: dict[UUID, float] = {}


def send_due() -> None:
    """A fault of the mail server is raised, and leaves every notice due. A refused address delays no other notice."""
    for run in Run.objects.filter(notice_due=True).select_related("workflow__owner").order_by("id"):
        if time.monotonic() < _postponed.get(run.uid, 0):
            continue
        _postponed.pop(run.uid, None)
        if not Run.objects.filter(pk=run.pk, notice_due=True).update(notice_due=False):
            continue
        subject = f"The workflow {run.definition['name']} {'failed' if run.status == Status.ERROR else 'missed a run'}"
        try:
            is_settled = _send(run, subject)
        except NodeError as error:
            logger.warning("%s (run %s), and its owner could not be told. %s", subject, run.pk, error)
            if isinstance(error, TemporaryError):
                Run.objects.filter(pk=run.pk).update(notice_due=True)
                raise
            continue
        if not is_settled:
            _postponed[run.uid] = time.monotonic() + SECONDS_BETWEEN_TRIES
            Run.objects.filter(pk=run.pk).update(notice_due=True)


def _send(run: Run, subject: str) -> bool:
    """To the owner or, failing that, the admins. False where nobody has it yet, and a later try may succeed."""
    refused: set[str] = set()
    for addresses in _recipients(run):
        if not (addresses := [address for address in addresses if address not in refused]):
            continue
        refusals = mailing.send(addresses, subject, _text(run))
        if refusals:
            logger.warning("%s (run %s). %s", subject, run.pk, mailing.describe_refusals(refusals))
        if len(refusals) < len(addresses):
            return True
        if any(refusal.is_temporary for refusal in refusals.values()):
            return False
        refused.update(refusals)
    raise NodeError(f"Neither its owner nor any admin has an e-mail address{' that works' if refused else ''}.")


def _recipients(run: Run) -> Iterator[list[str]]:
    """The owner's address, and then the admins'."""
    owner = run.workflow and run.workflow.owner
    superusers = (
        login for login in get_user_model()._default_manager.iterator() if getattr(login, "is_superuser", False)
    )
    for logins in ([owner] if owner else [], superusers):
        addresses = (getattr(login, login.get_email_field_name(), "") for login in logins if login.is_active)
        yield list(dict.fromkeys(filter(None, addresses)))


def _text(run: Run) -> str:
    """An error can quote a private post, so it stays on the site."""
    failed = ", ".join(run.nodes.filter(status=Status.ERROR).values_list("name", flat=True))
    what = run.error if run.status == Status.SKIPPED else f"It failed{f' at: {failed}' if failed else ''}."
    try:
        link = site_url(path_to("postsfilter_workflows:run", run.pk))
    except NoReverseMatch:
        link = f"run {run.pk}"
    return f"The run was due at {run.now:%Y-%m-%d %H:%M} UTC. {what}\n\nSee why, and retry it: {link}\n"
