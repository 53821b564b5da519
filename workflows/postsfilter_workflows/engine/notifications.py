"""E-mailing a workflow's owner when a run that a trigger started has failed or was skipped."""

import logging
import time
from collections.abc import Iterator
from uuid import UUID

from django.contrib.auth import get_user_model
from django.urls import NoReverseMatch

from postsfilter.content import reverse_path
from postsfilter_workflows.delivery import mailing
from postsfilter_workflows.delivery.links import site_url
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Run, Status

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIES = 60
# By run, when to retry a notice whose recipient the mail server refused temporarily, as greylisting does.
_retry_at: dict[UUID, float] = {}


def send_due() -> None:
    """Send the due notices. A mail server's fault is raised and leaves them due; a refused address delays no other."""
    for run in Run.objects.filter(notice_due=True).select_related("workflow__owner").order_by("id"):
        if time.monotonic() < _retry_at.get(run.uid, 0):
            continue
        _retry_at.pop(run.uid, None)
        if not Run.objects.filter(pk=run.pk, notice_due=True).update(notice_due=False):
            continue
        subject = f"The workflow {run.definition['name']} {'failed' if run.status == Status.ERROR else 'missed a run'}"
        try:
            if not _send(run, subject):
                _retry_at[run.uid] = time.monotonic() + SECONDS_BETWEEN_TRIES
                Run.objects.filter(pk=run.pk).update(notice_due=True)
        except NodeError as error:
            logger.warning("%s (run %s), and its owner could not be told. %s", subject, run.pk, error)
            if isinstance(error, TemporaryError):
                Run.objects.filter(pk=run.pk).update(notice_due=True)
                raise


def _send(run: Run, subject: str) -> bool:
    """Mail the owner or, failing that, the admins. Return False if nobody got it, but a later try may succeed."""
    refused: set[str] = set()
    for addresses in _recipient_groups(run):
        if not (addresses := [address for address in addresses if address not in refused]):
            continue
        refusals = mailing.send(addresses, subject, _build_body(run))
        if refusals:
            logger.warning("%s (run %s). %s", subject, run.pk, mailing.describe_refusals(refusals))
        if len(refusals) < len(addresses):
            return True
        if any(refusal.is_temporary for refusal in refusals.values()):
            return False
        refused.update(refusals)
    raise NodeError(f"Neither its owner nor any admin has an e-mail address{' that works' if refused else ''}.")


def _recipient_groups(run: Run) -> Iterator[list[str]]:
    """Yield the owner's address, and then the admins' addresses."""
    owner = run.workflow and run.workflow.owner
    admins = (user for user in get_user_model()._default_manager.iterator() if getattr(user, "is_superuser", False))
    for users in ([owner] if owner else [], admins):
        addresses = (getattr(user, user.get_email_field_name(), "") for user in users if user.is_active)
        yield list(dict.fromkeys(filter(None, addresses)))


def _build_body(run: Run) -> str:
    """The e-mail names the failed nodes but not their errors, because an error can quote a private post."""
    failed = ", ".join(run.nodes.filter(status=Status.ERROR).values_list("name", flat=True))
    summary = run.error if run.status == Status.SKIPPED else f"It failed{f' at: {failed}' if failed else ''}."
    try:
        link = site_url(reverse_path("postsfilter_workflows:run", run.pk))
    except NoReverseMatch:
        link = f"run {run.pk}"
    return f"The run was due at {run.now:%Y-%m-%d %H:%M} UTC. {summary}\n\nSee why, and retry it: {link}\n"
