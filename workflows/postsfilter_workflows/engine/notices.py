"""Telling the owner that a run which nobody was watching failed or was skipped."""

import logging

from django.contrib.auth import get_user_model
from django.urls import NoReverseMatch

from postsfilter.addresses import path_to
from postsfilter_workflows import mailing
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.links import site_url
from postsfilter_workflows.models import Run, Status

logger = logging.getLogger(__name__)


def send_due() -> None:
    for run in Run.objects.filter(notice_due=True).select_related("workflow__owner"):
        if not Run.objects.filter(pk=run.pk, notice_due=True).update(notice_due=False):
            continue
        subject = f"The workflow {run.definition['name']} {'failed' if run.status == Status.ERROR else 'missed a run'}"
        try:
            mailing.send(_recipients(run), subject, _text(run))
        except NodeError as error:
            logger.warning("%s (run %s), and its owner could not be told. %s", subject, run.pk, error)
            if isinstance(error, TemporaryError):
                Run.objects.filter(pk=run.pk).update(notice_due=True)
                raise


def _recipients(run: Run) -> list[str]:
    owner = run.workflow and run.workflow.owner
    superusers = (
        login for login in get_user_model()._default_manager.iterator() if getattr(login, "is_superuser", False)
    )
    for logins in ([owner] if owner else [], superusers):
        addresses = [getattr(login, login.get_email_field_name(), "") for login in logins if login.is_active]
        if any(addresses):
            return list(filter(None, addresses))
    raise NodeError("Neither its owner nor any admin has an e-mail address.")


def _text(run: Run) -> str:
    """An error can quote a private post, so it stays on the site."""
    failed = ", ".join(run.nodes.filter(status=Status.ERROR).values_list("name", flat=True))
    what = run.error if run.status == Status.SKIPPED else f"It failed{f' at: {failed}' if failed else ''}."
    try:
        link = site_url(path_to("postsfilter_workflows:run", run.pk))
    except NoReverseMatch:
        link = f"run {run.pk}"
    return f"The run was due at {run.now:%Y-%m-%d %H:%M} UTC. {what}\n\nSee why, and retry it: {link}\n"
